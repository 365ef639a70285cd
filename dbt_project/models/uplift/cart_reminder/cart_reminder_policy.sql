{{ config(materialized='uplift_table', tags=['uplift', 'cart_reminder']) }}
{% set plan = uplift_plan_cart_reminder() %}
{% call uplift.build_step(plan, 'policy') %}{{ uplift.policy(plan) }}{% endcall %}
{# Written by uplift, checksum 8f0b8401c82f. #}
