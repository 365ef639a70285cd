{{ config(materialized='uplift_view', tags=['uplift', 'cart_reminder']) }}{{ uplift.assignments(uplift_plan_cart_reminder()) }}
{# Declaration 8488ae5bccde. #}
{# Written by uplift, checksum 364805eadccd. #}
