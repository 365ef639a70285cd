{{ config(materialized='uplift_table', tags=['uplift', 'cart_reminder']) }}
{% set plan = uplift_plan_cart_reminder() %}
{% call uplift.build_step(plan, 'audience') %}{{ uplift.audience(plan) }}{% endcall %}
{# Written by uplift, checksum 3cea9b5b21a8. #}
