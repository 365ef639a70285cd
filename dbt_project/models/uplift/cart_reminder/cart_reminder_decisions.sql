{{ config(materialized='uplift_table', tags=['uplift', 'cart_reminder']) }}
{% set plan = uplift_plan_cart_reminder() %}
{% call uplift.build_step(plan, 'decisions') %}{{ uplift.decisions(plan) }}{% endcall %}
{# Written by uplift, checksum 0db560e6ef4e. #}
