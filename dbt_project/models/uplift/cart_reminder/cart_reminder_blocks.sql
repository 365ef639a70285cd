{{ config(materialized='uplift_table', tags=['uplift', 'cart_reminder']) }}
{% set plan = uplift_plan_cart_reminder() %}
{% call uplift.build_step(plan, 'blocks') %}{{ uplift.blocks(plan) }}{% endcall %}
{# Written by uplift, checksum 78538bfdd714. #}
