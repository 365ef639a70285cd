{# The gate: the units that are analysed. It has rows only while the last run's checks have passed. #}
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
        {{- ', uplift_arm_set' if uplift.has_arm_sets(plan) }}
        {%- if plan.assignments.dose %},
        dose,
        round || '|' || uplift_stratum as uplift_stratum
        {%- endif %}
        {%- for name in plan.columns %},
        {{ uplift.quote(name) }}
        {%- endfor %}
    from ({{ uplift.compared_units(plan) }}) as units
    where outcome is not null
        and (select min(case when status in ('pass', 'warn') then 1 else 0 end) from ({{ checks }}) as checks) = 1
{% endmacro %}
