{{ config(materialized='uplift_table', tags=['uplift', 'cart_reminder']) }}{{ uplift.policy(uplift_plan_cart_reminder()) }}
{# Declaration 8488ae5bccde. #}
{# Written by uplift, checksum 2a3d0d6b3626. #}
