{{ config(materialized='table', tags=['uplift', 'cart_reminder']) }}{{ uplift.clan(uplift_plan_cart_reminder()) }}
{# Declaration 8488ae5bccde. #}
{# Written by uplift, checksum a650f6a4b3ff. #}
