{{ config(materialized='table', tags=['uplift', 'cart_reminder']) }}{{ uplift.confirmation(uplift_plan_cart_reminder()) }}
{# Declaration 8488ae5bccde. #}
{# Written by uplift, checksum a75a5a831cb4. #}
