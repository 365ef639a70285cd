{{ config(materialized='uplift_table', tags=['uplift', 'cart_reminder']) }}
{% set plan = uplift_plan_cart_reminder() %}
{% call uplift.build_step(plan, 'checks') %}{{ uplift.checks(plan) }}{% endcall %}
{# Written by uplift, checksum 0d0b4b1cd467. #}
