{{ config(materialized='uplift_table', tags=['uplift', 'cart_reminder']) }}
{% set plan = uplift_plan_cart_reminder() %}
{% call uplift.build_step(plan, 'comparisons') %}{{ uplift.comparisons(plan) }}{% endcall %}
{# Written by uplift, checksum ca47a83dadfd. #}
