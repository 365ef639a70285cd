{{ config(materialized='table', tags=['uplift', 'cart_reminder']) }}{{ uplift.spec(uplift_plan_cart_reminder()) }}
{# Declaration 8488ae5bccde. #}
{# Written by uplift, checksum c86ff83af519. #}
