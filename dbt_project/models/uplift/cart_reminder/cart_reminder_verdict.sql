{{ config(materialized='uplift_table', tags=['uplift', 'cart_reminder']) }}
{% set plan = uplift_plan_cart_reminder() %}
{% call uplift.build_step(plan, 'verdict') %}{{ uplift.verdict(plan) }}{% endcall %}
{# Written by uplift, checksum eca0792424df. #}
