def model(dbt, session):
    dbt.config(materialized='table', tags=['uplift', 'cart_reminder'])
    from uplift_engine.steps.model_facts import model_facts
    return model_facts(session, dbt, model=dbt.ref('cart_reminder_model'))
# Written by uplift, checksum e9b8600a81c2.
