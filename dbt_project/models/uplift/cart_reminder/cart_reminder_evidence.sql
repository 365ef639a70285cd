{{ config(materialized='uplift_table', tags=['uplift', 'cart_reminder']) }}
{% set plan = uplift_plan_cart_reminder() %}
{% call uplift.build_step(plan, 'evidence') %}{{ uplift.evidence(plan) }}{% endcall %}
{# Written by uplift, checksum 392e2f1bf34f. #}
