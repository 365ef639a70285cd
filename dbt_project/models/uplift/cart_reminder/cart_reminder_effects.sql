{{ config(materialized='uplift_table', tags=['uplift', 'cart_reminder']) }}
{% set plan = uplift_plan_cart_reminder() %}
{% call uplift.build_step(plan, 'effects') %}{{ uplift.effects(plan) }}{% endcall %}
{# Written by uplift, checksum 873ef2fd2f40. #}
