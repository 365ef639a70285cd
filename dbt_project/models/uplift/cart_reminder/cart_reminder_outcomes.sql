{{ config(materialized='uplift_table', tags=['uplift', 'cart_reminder']) }}{{ uplift.outcomes(uplift_plan_cart_reminder()) }}
{# Declaration 8488ae5bccde. #}
{# Written by uplift, checksum cbee4c55c963. #}
