{{ config(materialized='uplift_view', tags=['uplift', 'cart_reminder']) }}
{% set plan = uplift_plan_cart_reminder() %}
{% call uplift.build_step(plan, 'frame') %}{{ uplift.frame(plan) }}{% endcall %}
{# Written by uplift, checksum bfa7d1641f9a. #}
