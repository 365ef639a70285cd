{{ config(materialized='uplift_table', tags=['uplift', 'cart_reminder']) }}{{ uplift.judged(uplift_plan_cart_reminder()) }}
{# Declaration 8488ae5bccde. #}
{# Written by uplift, checksum c3f2cd6d82b5. #}
