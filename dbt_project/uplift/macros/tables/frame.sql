{# The gate: the units that are analysed. It has rows only while the last run's checks have passed. #}
{% macro frame(plan) %}
    {% set checks = uplift.step(plan, 'checks') %}
    {% do uplift.require_passed_checks(plan) %}
    {% set outcome = 'survival.outcome' if plan.outcome.is_censored else 'outcome' %}

    select
        units.unit_id,
        units.round,
        arm,
        {{ outcome }} as outcome,
        split,
        fold,
        uplift_probability as probability,
        {{ uplift.transformed_outcome_formula(outcome, 'uplift_probability', 'arm = ' ~ uplift.text(plan.assignments.control)) }}
            as transformed_outcome,
        cluster_id,
        assigned_at
        {{- ', uplift_arm_set' if uplift.has_arm_sets(plan) }}
        {{- ', uplift_sampling_weight' if plan.assignments.weight }}
        {%- for further in plan.further %},
        {{ further.column }}
        {%- endfor %}
        {%- if plan.assignments.dose %},
        dose,
        round || '|' || uplift_stratum as uplift_stratum
        {%- endif %}
        {%- for name in plan.columns %},
        {{ uplift.quote(name) }}
        {%- endfor %}
    from ({{ uplift.compared_units(plan) }}) as units
    {%- if plan.outcome.is_censored %}
    inner join ({{ uplift.step(plan, 'survival') }}) as survival on {{ uplift.same_row(plan, 'survival', 'units') }}
    {%- endif %}
    where {{ outcome }} is not null
        and (select min(case when status in ('pass', 'warn') then 1 else 0 end) from ({{ checks }}) as checks) = 1
{% endmacro %}
