def model(dbt, session):
    dbt.config(materialized='incremental', incremental_strategy='append', full_refresh=False, on_schema_change='append_new_columns', tags=['uplift', 'cart_reminder'])
    from uplift_engine.steps.training import train_if_needed
    return train_if_needed(session, dbt, spec=dbt.ref('cart_reminder_spec'), frame=dbt.ref('cart_reminder_frame'))
# Written by uplift, checksum baeb0a895a5f.
