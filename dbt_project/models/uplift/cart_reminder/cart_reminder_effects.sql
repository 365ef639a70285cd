{{ config(materialized='table', tags=['uplift', 'cart_reminder']) }}{{ uplift.effects(uplift_plan_cart_reminder()) }}
{# Declaration 8488ae5bccde. #}
{# Written by uplift, checksum a3c6e9966a33. #}
