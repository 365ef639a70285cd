{{ config(materialized='uplift_table', tags=['uplift', 'cart_reminder']) }}{{ uplift.frame(uplift_plan_cart_reminder()) }}
{# Declaration 8488ae5bccde. #}
{# Written by uplift, checksum 49e76afb585d. #}
