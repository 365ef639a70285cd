{{ config(materialized='uplift_table', tags=['uplift', 'cart_reminder']) }}
{% set plan = uplift_plan_cart_reminder() %}
{% call uplift.build_step(plan, 'confirmation') %}{{ uplift.confirmation(plan) }}{% endcall %}
{# Written by uplift, checksum 8eb510cbfb34. #}
