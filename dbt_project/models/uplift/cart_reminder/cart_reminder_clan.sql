{{ config(materialized='uplift_table', tags=['uplift', 'cart_reminder']) }}{{ uplift.clan(uplift_plan_cart_reminder()) }}
{# Declaration 8488ae5bccde. #}
{# Written by uplift, checksum 32672691938d. #}
