def model(dbt, session):
    dbt.config(materialized='table', tags=['uplift', 'cart_reminder'])
    from uplift_engine.steps.model_facts import model_facts
    return model_facts(session, dbt, model=dbt.ref('cart_reminder_model'))
# Declaration 8488ae5bccde.
# Written by uplift, checksum 9ae8c9764e99.
