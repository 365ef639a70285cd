{{ config(materialized='table', tags=['uplift', 'cart_reminder']) }}{{ uplift.judged(uplift_plan_cart_reminder()) }}
{# Declaration 8488ae5bccde. #}
{# Written by uplift, checksum 8be3a2aa222f. #}
