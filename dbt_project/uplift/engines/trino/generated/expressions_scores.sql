{# Generated from uplift_engine.expressions.scores by `make macros`. Do not edit. #}

{% macro uplift_threshold_formula(declared, control_mean) -%}
(COALESCE(({{ declared }}), ({{ control_mean }}) * 0.1e0))
{%- endmacro %}

{% macro response_group_formula(uplift, outcome_control, uplift_threshold, baseline_threshold) -%}
(CASE WHEN ({{ uplift }}) > ({{ uplift_threshold }}) THEN 'persuadable' WHEN ({{ uplift }}) < -(({{ uplift_threshold }})) THEN 'sleeping_dog' WHEN ({{ outcome_control }}) >= ({{ baseline_threshold }}) THEN 'sure_thing' ELSE 'lost_cause' END)
{%- endmacro %}

{% macro drift_query(bins) -%}
SELECT "t2"."kind", "t2"."name", "t2"."arm", "t2"."units", "t2"."psi", "t2"."training_missing_share", "t2"."missing_share", CASE WHEN ("t2"."psi" - ("t2"."used_bins" * 3.0e0 * ((CAST(1.0e0 AS DOUBLE) / CAST("t2"."units" AS DOUBLE)) + (CAST(1.0e0 AS DOUBLE) / CAST("t2"."training_units" AS DOUBLE))))) > 0.25e0 THEN 'large' WHEN ("t2"."psi" - ("t2"."used_bins" * 3.0e0 * ((CAST(1.0e0 AS DOUBLE) / CAST("t2"."units" AS DOUBLE)) + (CAST(1.0e0 AS DOUBLE) / CAST("t2"."training_units" AS DOUBLE))))) > 0.1e0 THEN 'moderate' ELSE 'stable' END AS "status" FROM (SELECT "t1"."kind", "t1"."name", "t1"."arm", SUM("t1"."units") AS "units", MAX("t1"."training_units") AS "training_units", COUNT(*) FILTER(WHERE "t1"."training_share" > 0) AS "used_bins", SUM((GREATEST(COALESCE("t1"."share", 0.0005e0), COALESCE(0.0005e0, 0.0005e0)) - GREATEST(COALESCE("t1"."training_share", 0.0005e0), COALESCE(0.0005e0, 0.0005e0))) * LN(CAST(GREATEST(COALESCE("t1"."share", 0.0005e0), COALESCE(0.0005e0, 0.0005e0)) AS DOUBLE) / GREATEST(COALESCE("t1"."training_share", 0.0005e0), COALESCE(0.0005e0, 0.0005e0)))) AS "psi", SUM("t1"."training_share") FILTER(WHERE "t1"."bin" = 0) AS "training_missing_share", SUM("t1"."share") FILTER(WHERE "t1"."bin" = 0) AS "missing_share" FROM (SELECT "t0"."kind", "t0"."name", "t0"."arm", "t0"."bin", "t0"."training_share", "t0"."training_units", "t0"."units", CAST(CAST("t0"."units" AS DOUBLE) AS DOUBLE) / NULLIF(SUM(CAST("t0"."units" AS DOUBLE)) OVER (PARTITION BY "t0"."kind", "t0"."name", "t0"."arm" ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING), 0) AS "share" FROM ({{ bins }}) AS "t0") AS "t1" GROUP BY 1, 2, 3) AS "t2" WHERE "t2"."units" > 0
{%- endmacro %}
