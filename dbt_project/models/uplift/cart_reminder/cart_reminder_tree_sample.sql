{{ config(materialized='view', tags=['uplift', 'cart_reminder']) }}{{ uplift.tree_sample(uplift_plan_cart_reminder()) }}
{# Declaration 8488ae5bccde. #}
{# Written by uplift, checksum a311e75b1646. #}
