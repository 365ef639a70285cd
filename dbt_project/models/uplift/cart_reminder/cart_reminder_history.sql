{{ config(materialized='uplift_store', incremental_strategy='append', full_refresh=False, on_schema_change='append_new_columns', tags=['uplift', 'cart_reminder']) }}
{% set plan = uplift_plan_cart_reminder() %}
{% call uplift.build_step(plan, 'history') %}{{ uplift.history(plan) }}{% endcall %}
{# Written by uplift, checksum 40d065dc09f3. #}
