{{ config(materialized='uplift_table', tags=['uplift', 'cart_reminder']) }}{{ uplift.checks(uplift_plan_cart_reminder()) }}
{# Declaration 8488ae5bccde. #}
{# Written by uplift, checksum db3c90a1cc71. #}
