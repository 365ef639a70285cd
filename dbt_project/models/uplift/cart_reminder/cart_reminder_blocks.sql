{{ config(materialized='uplift_table', tags=['uplift', 'cart_reminder']) }}{{ uplift.blocks(uplift_plan_cart_reminder()) }}
{# Declaration 8488ae5bccde. #}
{# Written by uplift, checksum 71d6038ea69c. #}
