def model(dbt, session):
    dbt.config(materialized='uplift_python', tags=['uplift', 'cart_reminder'])
    from uplift_engine.steps.scoring import score_audience
    return score_audience(session, dbt, spec=dbt.ref('cart_reminder_spec'), frame=dbt.ref('cart_reminder_frame'), audience=dbt.ref('cart_reminder_audience'), model=dbt.ref('cart_reminder_model'))
# Written by uplift, checksum 85d778673e87.
