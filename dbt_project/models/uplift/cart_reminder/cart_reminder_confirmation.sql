{{ config(materialized='uplift_table', tags=['uplift', 'cart_reminder']) }}{{ uplift.confirmation(uplift_plan_cart_reminder()) }}
{# Declaration 8488ae5bccde. #}
{# Written by uplift, checksum a7c2c3afb473. #}
