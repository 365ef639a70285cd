{{ config(materialized='uplift_table', tags=['uplift', 'cart_reminder']) }}
{% set plan = uplift_plan_cart_reminder() %}
{% call uplift.build_step(plan, 'spec') %}{{ uplift.spec(plan) }}{% endcall %}
{# Written by uplift, checksum d58eee0d3bdd. #}
