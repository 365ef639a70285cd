{{ config(materialized='uplift_table', tags=['uplift', 'cart_reminder']) }}
{% set plan = uplift_plan_cart_reminder() %}
{% call uplift.build_step(plan, 'score_pieces') %}{{ uplift.score_pieces(plan) }}{% endcall %}
{# Written by uplift, checksum 0cd393ceb282. #}
