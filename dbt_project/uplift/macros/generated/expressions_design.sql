{# Generated from uplift_engine.expressions.design by `make macros`. Do not edit. #}

{% macro transformed_outcome_formula(outcome, probability, is_control) -%}
{{ return(adapter.dispatch('transformed_outcome_formula', 'uplift')(outcome, probability, is_control)) }}
{%- endmacro %}

{% macro duckdb__transformed_outcome_formula(outcome, probability, is_control) -%}
(CASE WHEN ({{ is_control }}) THEN -(({{ outcome }})) ELSE ({{ outcome }}) END / ({{ probability }}))
{%- endmacro %}
