{{ config(materialized='uplift_table', tags=['uplift', 'cart_reminder']) }}{{ uplift.audience(uplift_plan_cart_reminder()) }}
{# Declaration 8488ae5bccde. #}
{# Written by uplift, checksum 652e634fbd59. #}
