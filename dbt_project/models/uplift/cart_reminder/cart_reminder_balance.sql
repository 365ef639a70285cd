{{ config(materialized='uplift_table', tags=['uplift', 'cart_reminder']) }}
{% set plan = uplift_plan_cart_reminder() %}
{% call uplift.build_step(plan, 'balance') %}{{ uplift.balance(plan) }}{% endcall %}
{# Written by uplift, checksum 4852eba1570b. #}
