{{ config(materialized='table', tags=['uplift', 'cart_reminder']) }}{{ uplift.outcomes(uplift_plan_cart_reminder()) }}
{# Declaration 8488ae5bccde. #}
{# Written by uplift, checksum b79befee5f1a. #}
