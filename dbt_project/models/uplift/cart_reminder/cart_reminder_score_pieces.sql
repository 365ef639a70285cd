{{ config(materialized='uplift_table', tags=['uplift', 'cart_reminder']) }}{{ uplift.score_pieces(uplift_plan_cart_reminder()) }}
{# Declaration 8488ae5bccde. #}
{# Written by uplift, checksum 852792cad09a. #}
