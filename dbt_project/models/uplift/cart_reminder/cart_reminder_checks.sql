{{ config(materialized='table', tags=['uplift', 'cart_reminder']) }}{{ uplift.checks(uplift_plan_cart_reminder()) }}
{# Declaration 8488ae5bccde. #}
{# Written by uplift, checksum 12a47e4fd0bf. #}
