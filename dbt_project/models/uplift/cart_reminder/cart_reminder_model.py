def model(dbt, session):
    dbt.config(materialized='uplift_python', tags=['uplift', 'cart_reminder'])
    from uplift_engine.steps.training import train_if_needed
    return train_if_needed(session, dbt, spec=dbt.ref('cart_reminder_spec'), frame=dbt.ref('cart_reminder_frame'))
# Written by uplift, checksum 8c9e7a70ea44.
