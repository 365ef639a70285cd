{{ config(materialized='table', tags=['uplift', 'cart_reminder']) }}{{ uplift.decisions(uplift_plan_cart_reminder()) }}
{# Declaration 8488ae5bccde. #}
{# Written by uplift, checksum 30a6764615a0. #}
