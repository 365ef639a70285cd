{{ config(materialized='table', tags=['uplift', 'cart_reminder']) }}{{ uplift.frame(uplift_plan_cart_reminder()) }}
{# Declaration 8488ae5bccde. #}
{# Written by uplift, checksum a4a8436ea51f. #}
