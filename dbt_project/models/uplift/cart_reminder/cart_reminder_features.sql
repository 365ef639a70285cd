{{ config(materialized='uplift_table', tags=['uplift', 'cart_reminder']) }}{{ uplift.features(uplift_plan_cart_reminder()) }}
{# Declaration 8488ae5bccde. #}
{# Written by uplift, checksum f26355d8826c. #}
