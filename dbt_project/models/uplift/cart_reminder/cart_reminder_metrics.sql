{{ config(materialized='uplift_table', tags=['uplift', 'cart_reminder']) }}{{ uplift.metrics(uplift_plan_cart_reminder()) }}
{# Declaration 8488ae5bccde. #}
{# Written by uplift, checksum 7851fa6aa462. #}
