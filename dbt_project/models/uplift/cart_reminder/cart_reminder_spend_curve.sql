{{ config(materialized='uplift_table', tags=['uplift', 'cart_reminder']) }}{{ uplift.spend_curve(uplift_plan_cart_reminder()) }}
{# Declaration 8488ae5bccde. #}
{# Written by uplift, checksum 4e64bdd598fd. #}
