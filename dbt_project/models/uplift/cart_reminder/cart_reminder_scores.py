def model(dbt, session):
    dbt.config(tags=['uplift', 'cart_reminder'])
    from uplift_engine.steps.scoring import score
    return score(session, dbt, spec=dbt.ref('cart_reminder_spec'), frame=dbt.ref('cart_reminder_frame'), model=dbt.ref('cart_reminder_model'))
# Written by uplift, checksum 0b5d491a0bea.
