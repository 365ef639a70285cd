{# Generated from uplift_engine.policy.economics by `make macros`. Do not edit. #}

{% macro conversions_formula(outcome, is_count) -%}
{{ return(adapter.dispatch('conversions_formula', 'uplift')(outcome, is_count)) }}
{%- endmacro %}

{% macro duckdb__conversions_formula(outcome, is_count) -%}
(CASE WHEN ({{ is_count }}) THEN ({{ outcome }}) ELSE CASE WHEN ({{ outcome }}) > 0 THEN 1.0 ELSE 0.0 END END)
{%- endmacro %}

{% macro priced_options_query(candidates, pieces, terms) -%}
{{ return(adapter.dispatch('priced_options_query', 'uplift')(candidates, pieces, terms)) }}
{%- endmacro %}

{% macro duckdb__priced_options_query(candidates, pieces, terms) -%}
SELECT "t10"."experiment", "t10"."unit", "t10"."option", ("t10"."worth" * "t10"."uplift") - ("t10"."charge" * "t10"."cost") AS "gain", "t10"."cost", "t10"."draw", "t10"."as_of", "t10"."is_held_out", "t10"."is_named", "t10"."arm", "t10"."cluster", "t10"."is_eligible", "t10"."is_priced", "t10"."is_scored", "t10"."is_significant", "t10"."uplift", "t10"."cluster_size", "t10"."worth", "t10"."outcome_value", "t10"."fixed_charge", "t10"."conversion_charge", "t10"."effect", "t10"."paid", ("t10"."worth" * "t10"."effect") - ("t10"."charge" * "t10"."paid") AS "profit", "t10"."effect_noise", "t10"."worth" * "t10"."effect_noise" AS "profit_noise" FROM (SELECT "t9"."experiment", "t9"."unit", "t9"."option", "t9"."arm", "t9"."draw", "t9"."cluster", "t9"."cluster_size", CASE WHEN "t9"."keeps_score" THEN "t9"."score" ELSE "t9"."uplift" + ("t9"."direction" * "t9"."nudge" * ("t9"."piece" + GREATEST(0.0, LEAST(COALESCE(("t9"."score" - "t9"."score_min") / NULLIF("t9"."score_max" - "t9"."score_min", 0), 0.0), 0.999)))) END AS "uplift", COALESCE((("t9"."value" + "t9"."revenue") IS NOT NULL) AND ("t9"."fixed_cost" >= 0) AND ("t9"."conversion_cost" >= 0), FALSE) AS "is_priced", CASE WHEN "t9"."has_value" THEN 1.0 ELSE 0.0 END AS "charge", "t9"."as_of", "t9"."is_held_out", "t9"."is_named", CASE WHEN "t9"."has_value" THEN 1.0 ELSE 0.0 END * "t9"."fixed_cost" AS "fixed_charge", CASE WHEN "t9"."has_value" THEN 1.0 ELSE 0.0 END * "t9"."conversion_cost" AS "conversion_charge", COALESCE("t9"."is_eligible", FALSE) AND COALESCE((("t9"."value" + "t9"."revenue") IS NOT NULL) AND ("t9"."fixed_cost" >= 0) AND ("t9"."conversion_cost" >= 0), FALSE) AND NOT ("t9"."is_held_out") AS "is_eligible", "t9"."score" IS NOT NULL AS "is_scored", NOT ("t9"."significant_only") OR (("t9"."score" IS NOT NULL) AND CASE WHEN "t9"."lower_is_better" THEN COALESCE("t9"."score_high", "t9"."uplift_high") < 0 ELSE COALESCE("t9"."score_low", "t9"."uplift_low") > 0 END) AS "is_significant", CASE WHEN "t9"."lower_is_better" THEN -1.0 ELSE 1.0 END * "t9"."value" AS "worth", (CASE WHEN "t9"."lower_is_better" THEN -1.0 ELSE 1.0 END * "t9"."value") - (CASE WHEN "t9"."has_value" THEN 1.0 ELSE 0.0 END * ("t9"."revenue_share" * "t9"."revenue")) AS "outcome_value", "t9"."fixed_cost" + ((("t9"."revenue_share" * "t9"."revenue") + ("t9"."conversion_cost" * "t9"."conversions_per_outcome")) * GREATEST(COALESCE("t9"."predicted_treated", "t9"."outcome_treated"), 0.0)) AS "cost", (COALESCE("t9"."predicted_treated", "t9"."outcome_treated") - COALESCE("t9"."predicted_control", "t9"."outcome_control")) + ((("t9"."outcome" - CASE WHEN "t9"."side" > 0 THEN COALESCE("t9"."predicted_treated", "t9"."outcome_treated") ELSE COALESCE("t9"."predicted_control", "t9"."outcome_control") END) * "t9"."side") / "t9"."probability") AS "effect", "t9"."fixed_cost" + ((("t9"."revenue_share" * "t9"."revenue") + ("t9"."conversion_cost" * "t9"."conversions_per_outcome")) * COALESCE("t9"."predicted_treated", "t9"."outcome_treated")) + CASE WHEN "t9"."side" > 0 THEN ((("t9"."revenue_share" * "t9"."revenue" * "t9"."outcome") + ("t9"."conversion_cost" * "t9"."conversions")) - ((("t9"."revenue_share" * "t9"."revenue") + ("t9"."conversion_cost" * "t9"."conversions_per_outcome")) * COALESCE("t9"."predicted_treated", "t9"."outcome_treated"))) / "t9"."probability" ELSE 0.0 END AS "paid", (("t9"."outcome" - CASE WHEN "t9"."side" > 0 THEN COALESCE("t9"."predicted_treated", "t9"."outcome_treated") ELSE COALESCE("t9"."predicted_control", "t9"."outcome_control") END) * "t9"."side") / "t9"."probability" AS "effect_noise" FROM (SELECT "t3"."as_of", "t3"."is_held_out", "t3"."is_named", "t3"."experiment", "t3"."unit", "t3"."arm", "t3"."draw", "t3"."is_eligible", "t3"."score", "t3"."score_low", "t3"."score_high", "t3"."predicted_control", "t3"."predicted_treated", "t3"."value", "t3"."revenue", "t3"."fixed_cost", "t3"."conversion_cost", "t3"."revenue_share", "t3"."side", "t3"."outcome", "t3"."conversions", "t3"."probability", "t3"."cluster_size", "t3"."cluster", "t8"."experiment" AS "experiment_right", "t8"."arm" AS "arm_right", "t8"."option", "t8"."piece", "t8"."keeps_score", "t8"."score_from", "t8"."score_to", "t8"."score_min", "t8"."score_max", "t8"."direction", "t8"."nudge", "t8"."uplift", "t8"."uplift_low", "t8"."uplift_high", "t8"."outcome_control", "t8"."outcome_treated", "t8"."conversions_per_outcome", "t8"."lower_is_better", "t8"."has_value", "t8"."significant_only", "t8"."audience_units", "t8"."budget", "t8"."max_count", "t8"."max_share", "t8"."min_return", "t8"."is_whole" FROM ({{ candidates }}) AS "t3" INNER JOIN (SELECT "t6"."experiment", "t6"."arm", "t6"."option", "t6"."piece", "t6"."keeps_score", "t6"."score_from", CASE WHEN "t6"."keeps_score" AND NOT ("t6"."significant_only") THEN 1e+308 ELSE "t6"."score_to" END AS "score_to", "t6"."score_min", "t6"."score_max", "t6"."direction", "t6"."nudge", "t6"."uplift", "t6"."uplift_low", "t6"."uplift_high", "t6"."outcome_control", "t6"."outcome_treated", "t6"."conversions_per_outcome", "t6"."lower_is_better", "t6"."has_value", "t6"."significant_only", "t6"."audience_units", "t6"."budget", "t6"."max_count", "t6"."max_share", "t6"."min_return", "t6"."keeps_score" AND NOT ("t6"."significant_only") AS "is_whole" FROM (SELECT "t4"."experiment", "t4"."arm", "t4"."option", "t4"."piece", "t4"."keeps_score", "t4"."score_from", "t4"."score_to", "t4"."score_min", "t4"."score_max", "t4"."direction", "t4"."nudge", "t4"."uplift", "t4"."uplift_low", "t4"."uplift_high", "t4"."outcome_control", "t4"."outcome_treated", "t4"."conversions_per_outcome", "t5"."lower_is_better", "t5"."has_value", "t5"."significant_only", "t5"."audience_units", "t5"."budget", "t5"."max_count", "t5"."max_share", "t5"."min_return" FROM ({{ pieces }}) AS "t4" INNER JOIN ({{ terms }}) AS "t5" ON "t4"."experiment" = "t5"."experiment") AS "t6" WHERE NOT ("t6"."keeps_score" AND NOT ("t6"."significant_only")) OR ("t6"."piece" = 0)) AS "t8" ON "t3"."experiment" = "t8"."experiment" AND "t3"."arm" = "t8"."arm" AND COALESCE("t3"."score", 0.0) > "t8"."score_from" AND COALESCE("t3"."score", 0.0) <= "t8"."score_to") AS "t9") AS "t10"
{%- endmacro %}

{% macro allowed_options_query(options) -%}
{{ return(adapter.dispatch('allowed_options_query', 'uplift')(options)) }}
{%- endmacro %}

{% macro duckdb__allowed_options_query(options) -%}
SELECT * FROM ({{ options }}) AS "t0" WHERE "t0"."is_eligible" AND "t0"."is_significant"
{%- endmacro %}

{% macro open_options_query(options) -%}
{{ return(adapter.dispatch('open_options_query', 'uplift')(options)) }}
{%- endmacro %}

{% macro duckdb__open_options_query(options) -%}
SELECT * FROM ({{ options }}) AS "t0" WHERE "t0"."is_eligible" AND "t0"."is_significant" AND "t0"."is_scored"
{%- endmacro %}

{% macro random_order_query(options) -%}
{{ return(adapter.dispatch('random_order_query', 'uplift')(options)) }}
{%- endmacro %}

{% macro duckdb__random_order_query(options) -%}
SELECT "t0"."experiment", "t0"."unit", "t0"."option", 1.0 AS "gain", "t0"."cost", "t0"."draw" FROM ({{ options }}) AS "t0"
{%- endmacro %}

{% macro limits_in_random_order_query(limits) -%}
{{ return(adapter.dispatch('limits_in_random_order_query', 'uplift')(limits)) }}
{%- endmacro %}

{% macro duckdb__limits_in_random_order_query(limits) -%}
SELECT "t0"."experiment", "t0"."units", "t0"."budget", "t0"."max_count", CAST(NULL AS DOUBLE) AS "min_gain_per_cost", 0.0 AS "cost_weight", 1.0 AS "count_weight" FROM ({{ limits }}) AS "t0"
{%- endmacro %}

{% macro scaled_limits_query(terms, sizes) -%}
{{ return(adapter.dispatch('scaled_limits_query', 'uplift')(terms, sizes)) }}
{%- endmacro %}

{% macro duckdb__scaled_limits_query(terms, sizes) -%}
SELECT "t4"."experiment", "t4"."units", "t4"."budget" * ("t4"."units" / NULLIF("t4"."audience_units", 0)) AS "budget", LEAST(COALESCE("t4"."max_count" * ("t4"."units" / NULLIF("t4"."audience_units", 0)), "t4"."max_share" * "t4"."units"), COALESCE("t4"."max_share" * "t4"."units", "t4"."max_count" * ("t4"."units" / NULLIF("t4"."audience_units", 0)))) AS "max_count", "t4"."min_return" - 1 AS "min_gain_per_cost", CASE WHEN "t4"."by_count" THEN 0.0 ELSE 1.0 END AS "cost_weight", CASE WHEN "t4"."by_count" THEN 1.0 ELSE 0.0 END AS "count_weight" FROM (SELECT "t2"."experiment", "t2"."lower_is_better", "t2"."has_value", "t2"."significant_only", "t2"."audience_units", "t2"."budget", "t2"."max_count", "t2"."max_share", "t2"."min_return", "t3"."units", "t3"."by_count" FROM ({{ terms }}) AS "t2" INNER JOIN ({{ sizes }}) AS "t3" ON "t2"."experiment" = "t3"."experiment") AS "t4"
{%- endmacro %}
