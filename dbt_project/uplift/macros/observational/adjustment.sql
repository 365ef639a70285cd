{# Between the guarded tables and the checks, observational data gets estimated probabilities in place of a design. #}

{% macro overlap(plan) %}
    {{ uplift.unit_overlap_query(uplift.nuisance_rows(plan)) }}
{% endmacro %}


{% macro diagnostics(plan) %}
    {{ uplift.adjustment_diagnostics_query(uplift.nuisance_rows(plan), uplift.step(plan, 'overlap')) }}
{% endmacro %}


{% macro diagnostics_columns() %}
    {{ return(uplift.typed(text='arm', double='placebo_effect bias_scale treatment_residual_correlation treatment_residual_p_value
        outcome_residual_correlation outcome_residual_p_value placebo_correlation placebo_p_value')) }}
{% endmacro %}


{% macro nuisance_of(plan) -%}
    {{ uplift.step(plan, 'nuisance') }} where outcome_name {{ '= ' ~ uplift.text(plan.further_outcome.name) if plan.further_outcome else 'is null' }}
{%- endmacro %}


{% macro nuisance_rows(plan) %}
    select
        *,
        coalesce(cluster_id, {{ uplift.as_text('unit_id') }}) as draw,
        arm = {{ uplift.text(plan.assignments.control) }} as is_control,
        {{ 'true' if plan.effect_on == 'treated' else 'false' }} as is_on_treated
    from ({{ uplift.nuisance_of(plan) }}) as nuisance
{% endmacro %}


{# The units that are compared, with their features, and as `uplift_probability` their design's or the named estimate. #}
{% macro compared_units(plan, estimate='probability') %}
    {%- if 'overlap' in plan.steps %}
    select units.*, overlap.{{ estimate }} as uplift_probability
    from ({{ uplift.featured_units(plan) }}) as units
    inner join ({{ uplift.step(plan, 'overlap') }}) as overlap on {{ uplift.same_row(plan, 'overlap', 'units') }}
    where overlap.has_overlap
    {%- else %}
    select units.*, units.probability as uplift_probability from ({{ uplift.featured_units(plan) }}) as units
    {%- endif %}
{% endmacro %}


{# Joins each unit's cross-fitted outcomes, as `control.prediction` and, for the given arm, `treated.prediction`. #}
{% macro join_predictions(plan, units, arm) %}
    {%- for name, side in {'control': uplift.text(plan.assignments.control), 'treated': arm}.items() %}
    inner join ({{ uplift.nuisance_of(plan) }}) as {{ name }}
        on {{ uplift.same_row(plan, name, units) }} and {{ name }}.arm = {{ side }}
    {%- endfor %}
{% endmacro %}
