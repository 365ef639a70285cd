{{ config(materialized='view', tags=['uplift', 'cart_reminder']) }}{{ uplift.assignments(uplift_plan_cart_reminder()) }}
{# Declaration 8488ae5bccde. #}
{# Written by uplift, checksum c7cdb4cb1b86. #}
