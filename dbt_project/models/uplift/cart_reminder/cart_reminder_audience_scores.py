def model(dbt, session):
    dbt.config(tags=['uplift', 'cart_reminder'])
    from uplift_engine.steps.scoring import score_audience
    return score_audience(session, dbt, spec=dbt.ref('cart_reminder_spec'), frame=dbt.ref('cart_reminder_frame'), audience=dbt.ref('cart_reminder_audience'), model=dbt.ref('cart_reminder_model'))
# Written by uplift, checksum 410c543b96b3.
