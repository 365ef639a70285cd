{{ config(materialized='table', tags=['uplift', 'cart_reminder']) }}{{ uplift.balance(uplift_plan_cart_reminder()) }}
{# Declaration 8488ae5bccde. #}
{# Written by uplift, checksum c8e01965c28e. #}
