{{ config(materialized='uplift_table', tags=['uplift', 'cart_reminder']) }}{{ uplift.comparisons(uplift_plan_cart_reminder()) }}
{# Declaration 8488ae5bccde. #}
{# Written by uplift, checksum 9cd5a8243e64. #}
