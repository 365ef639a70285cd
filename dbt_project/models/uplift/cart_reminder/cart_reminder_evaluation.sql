{{ config(materialized='uplift_table', tags=['uplift', 'cart_reminder']) }}
{% set plan = uplift_plan_cart_reminder() %}
{% call uplift.build_step(plan, 'evaluation') %}{{ uplift.evaluation(plan) }}{% endcall %}
{# Written by uplift, checksum e45e3bed54fb. #}
