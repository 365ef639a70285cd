def model(dbt, session):
    dbt.config(tags=['uplift', 'cart_reminder'])
    from uplift_engine.steps.policy_tree import grow_tree
    return grow_tree(session, dbt, spec=dbt.ref('cart_reminder_spec'), evaluation=dbt.ref('cart_reminder_evaluation'), frame=dbt.ref('cart_reminder_frame'), audience=dbt.ref('cart_reminder_audience'))
# Written by uplift, checksum 30066546e8ae.
