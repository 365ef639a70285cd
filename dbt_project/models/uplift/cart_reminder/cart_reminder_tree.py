def model(dbt, session):
    dbt.config(materialized='table', tags=['uplift', 'cart_reminder'])
    from uplift_engine.steps.policy_tree import grow_tree
    return grow_tree(session, dbt, spec=dbt.ref('cart_reminder_spec'), tree_sample=dbt.ref('cart_reminder_tree_sample'))
# Written by uplift, checksum e06746ba41a7.
