{{ config(materialized='uplift_table', tags=['uplift', 'cart_reminder']) }}{{ uplift.evidence(uplift_plan_cart_reminder()) }}
{# Declaration 8488ae5bccde. #}
{# Written by uplift, checksum 21492cb7e40c. #}
