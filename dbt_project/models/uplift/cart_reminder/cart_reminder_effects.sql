{{ config(materialized='uplift_table', tags=['uplift', 'cart_reminder']) }}{{ uplift.effects(uplift_plan_cart_reminder()) }}
{# Declaration 8488ae5bccde. #}
{# Written by uplift, checksum 63c4e29cafd8. #}
