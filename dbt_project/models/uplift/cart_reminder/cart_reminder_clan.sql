{{ config(materialized='uplift_table', tags=['uplift', 'cart_reminder']) }}
{% set plan = uplift_plan_cart_reminder() %}
{% call uplift.build_step(plan, 'clan') %}{{ uplift.clan(plan) }}{% endcall %}
{# Written by uplift, checksum 98166dd0fb3a. #}
