{{ config(materialized='table', tags=['uplift', 'cart_reminder']) }}{{ uplift.features(uplift_plan_cart_reminder()) }}
{# Declaration 8488ae5bccde. #}
{# Written by uplift, checksum 71698cd5282f. #}
