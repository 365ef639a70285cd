{{ config(materialized='uplift_view', tags=['uplift', 'cart_reminder']) }}{{ uplift.tree_sample(uplift_plan_cart_reminder()) }}
{# Declaration 8488ae5bccde. #}
{# Written by uplift, checksum 84c55cb37a9b. #}
