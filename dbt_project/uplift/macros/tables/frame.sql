{# The gate. While a check fails, the frame and the analyses built from it keep their previous rows. #}
{% macro frame(plan) %}
    {% set checks = uplift.step(plan, 'checks') %}
    {% do uplift.require_passed_checks(plan) %}

    select
        unit_id,
        round,
        arm,
        outcome,
        split,
        fold,
        uplift_probability as probability,
        {{ uplift.transformed_outcome_formula('outcome', 'uplift_probability', 'arm = ' ~ uplift.text(plan.assignments.control)) }}
            as transformed_outcome,
        cluster_id,
        assigned_at
        {%- if plan.assignments.dose %},
        dose,
        round || '|' || stratum as uplift_stratum
        {%- endif %}
        {%- for name in plan.columns %},
        {{ uplift.quote(name) }}
        {%- endfor %}
    from ({{ uplift.with_outcomes(plan, uplift.compared_units(plan)) }}) as units
    where not exists ({{ checks }} where status = 'pending')
{% endmacro %}


{# Those of the assignments in `units` whose outcome is known, with it. One on their own row needs no join. #}
{% macro with_outcomes(plan, units) %}
    {%- set outcomes = uplift.step(plan, 'outcomes') %}
    {%- set outcome = 'outcomes.outcome' if plan.outcome.unit else uplift.finished_outcome(plan) %}
    select units.*, {{ outcome }} as outcome
    from ({{ units }}) as units
    {%- if plan.outcome.unit %}
    inner join ({{ outcomes }}) as outcomes on {{ uplift.same_row(plan, 'outcomes', 'units') }}
    {%- endif %}
    where {{ outcome }} is not null
{% endmacro %}
