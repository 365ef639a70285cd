{{ config(materialized='uplift_table', tags=['uplift', 'cart_reminder']) }}
{% set plan = uplift_plan_cart_reminder() %}
{% call uplift.build_step(plan, 'spend_curve') %}{{ uplift.spend_curve(plan) }}{% endcall %}
{# Written by uplift, checksum 8b24ba12a6dd. #}
