{{ config(materialized='table', tags=['uplift', 'cart_reminder']) }}{{ uplift.spend_curve(uplift_plan_cart_reminder()) }}
{# Declaration 8488ae5bccde. #}
{# Written by uplift, checksum 5ed0f20e3d6d. #}
