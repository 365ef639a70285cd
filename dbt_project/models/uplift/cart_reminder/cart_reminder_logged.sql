{{ config(materialized='uplift_table', tags=['uplift', 'cart_reminder']) }}{{ uplift.logged(uplift_plan_cart_reminder()) }}
{# Declaration 8488ae5bccde. #}
{# Written by uplift, checksum e52d5bf6e6b2. #}
