{{ config(materialized='uplift_table', tags=['uplift', 'cart_reminder']) }}
{% set plan = uplift_plan_cart_reminder() %}
{% call uplift.build_step(plan, 'metrics') %}{{ uplift.metrics(plan) }}{% endcall %}
{# Written by uplift, checksum bb06c4763c3e. #}
