{{ config(materialized='uplift_view', tags=['uplift', 'cart_reminder']) }}
{% set plan = uplift_plan_cart_reminder() %}
{% call uplift.build_step(plan, 'tree_sample') %}{{ uplift.tree_sample(plan) }}{% endcall %}
{# Written by uplift, checksum cb7e0db06148. #}
