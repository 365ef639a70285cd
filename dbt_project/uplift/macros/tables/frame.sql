{# The gate. While a check fails, the frame and all that is built from it keep their previous rows. #}
{% macro frame(plan) %}
    {% set checks, outcomes = uplift.step(plan, 'checks'), uplift.step(plan, 'outcomes') %}
    {% set failures = uplift.fetch(checks ~ " where status = 'fail'") if uplift.is_building() else [] %}
    {% if failures %}
        {% set causes = [] %}
        {% for failure in failures %}
            {% do causes.append(failure.check_name ~ ': ' ~ failure.detail) %}
        {% endfor %}
        {{ uplift.stop(plan.name ~ ' was stopped by its checks (see uplift_checks and uplift_offenders):', causes) }}
    {% endif %}
    {% set outcome = 'outcomes.outcome' if plan.outcome.unit else uplift.finished_outcome(plan) %}

    select
        units.unit_id,
        units.round,
        units.arm,
        {{ outcome }} as outcome,
        units.split,
        units.fold,
        units.probability,
        {{ uplift.transformed_outcome_formula(outcome, 'units.probability', 'units.arm = ' ~ uplift.text(plan.assignments.control)) }}
            as transformed_outcome,
        units.cluster_id,
        units.assigned_at
        {%- for name in plan.columns %},
        units.{{ uplift.quote(name) }}
        {%- endfor %}
    from ({{ uplift.featured_assignments(plan) }}) as units
    {%- if plan.outcome.unit %}
    inner join ({{ outcomes }}) as outcomes on outcomes.unit_id = units.unit_id and outcomes.round = units.round
    {%- endif %}
    where {{ outcome }} is not null
        and not exists ({{ checks }} where status = 'pending')
{% endmacro %}
