{{ config(materialized='uplift_table', tags=['uplift', 'cart_reminder']) }}{{ uplift.verdict(uplift_plan_cart_reminder()) }}
{# Declaration 8488ae5bccde. #}
{# Written by uplift, checksum 783387f74e35. #}
