{{ config(materialized='incremental', incremental_strategy='append', full_refresh=False, on_schema_change='append_new_columns', tags=['uplift', 'cart_reminder']) }}{{ uplift.history(uplift_plan_cart_reminder()) }}
{# Declaration 8488ae5bccde. #}
{# Written by uplift, checksum 7430acf6ac11. #}
