{{ config(materialized='table', tags=['uplift', 'cart_reminder']) }}{{ uplift.blocks(uplift_plan_cart_reminder()) }}
{# Declaration 8488ae5bccde. #}
{# Written by uplift, checksum e3a8e978d1e6. #}
