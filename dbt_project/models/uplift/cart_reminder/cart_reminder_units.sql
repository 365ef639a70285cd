{{ config(materialized='uplift_table', tags=['uplift', 'cart_reminder']) }}
{% set plan = uplift_plan_cart_reminder() %}
{% call uplift.build_step(plan, 'units') %}{{ uplift.units(plan) }}{% endcall %}
{# Written by uplift, checksum e8694bbeb93e. #}
