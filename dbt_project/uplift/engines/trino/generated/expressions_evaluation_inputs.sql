{# Generated from uplift_engine.expressions.evaluation.inputs by `make macros`. Do not edit. #}

{% macro outcome_origin_formula(lowest, highest) -%}
(array_max(filter(ARRAY[({{ lowest }}), LEAST(COALESCE(({{ highest }}), 0.0e0), COALESCE(0.0e0, 0.0e0))], x -> x is not null)))
{%- endmacro %}

{% macro covariate_lines_query(rows) -%}
SELECT "t2"."study", "t2"."arm", "t2"."centre", "t2"."level", COALESCE(CAST("t2"."product" AS DOUBLE) / NULLIF("t2"."spread", 0), 0.0e0) AS "slope" FROM (SELECT "t1"."study", "t1"."arm", AVG("t1"."covariate") AS "centre", AVG("t1"."outcome") AS "level", VAR_POP("t1"."covariate") AS "spread", COVAR_POP("t1"."covariate", "t1"."outcome") AS "product" FROM (SELECT * FROM ({{ rows }}) AS "t0" WHERE NOT "t0"."covariate" IS NULL) AS "t1" GROUP BY 1, 2) AS "t2"
{%- endmacro %}

{% macro covariate_prediction_formula(covariate, centre, level, slope) -%}
(({{ level }}) + (({{ slope }}) * COALESCE(({{ covariate }}) - ({{ centre }}), 0.0e0)))
{%- endmacro %}
