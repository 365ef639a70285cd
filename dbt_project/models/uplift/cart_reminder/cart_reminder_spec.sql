{{ config(materialized='uplift_table', tags=['uplift', 'cart_reminder']) }}{{ uplift.spec(uplift_plan_cart_reminder()) }}
{# Declaration 8488ae5bccde. #}
{# Written by uplift, checksum 6dd3d012cac3. #}
