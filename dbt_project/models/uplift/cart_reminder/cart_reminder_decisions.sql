{{ config(materialized='uplift_table', tags=['uplift', 'cart_reminder']) }}{{ uplift.decisions(uplift_plan_cart_reminder()) }}
{# Declaration 8488ae5bccde. #}
{# Written by uplift, checksum 6735c0c29ee4. #}
