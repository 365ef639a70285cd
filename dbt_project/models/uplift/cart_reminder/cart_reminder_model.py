def model(dbt, session):
    dbt.config(tags=['uplift', 'cart_reminder'])
    from uplift_engine.steps.training import train_if_needed
    return train_if_needed(session, dbt, spec=dbt.ref('cart_reminder_spec'), frame=dbt.ref('cart_reminder_frame'))
# Written by uplift, checksum 41e6e93f8ea4.
