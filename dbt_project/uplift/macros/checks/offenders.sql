{# The units behind an experiment's checks. #}
{% macro offenders(plan) %}
    {%- set log, arms = uplift.logged(plan), plan.assignments.arms %}
    select
        case exclusion
            when 'two_arms' then 'one_arm_per_unit'
            when 'rows_disagree' then 'one_row_per_unit'
            when 'incomplete' then 'complete_assignments'
            when 'bad_probability' then 'valid_probability'
            when 'bad_weight' then 'valid_weight'
            when 'not_randomised' then 'randomised_units'
            when 'not_compared' then 'arms_in_every_stratum'
            when 'window_open' then 'closed_windows'
            else 'known_arms'
        end as check_name,
        unit_id,
        round
    from ({{ log }}) as log
    where exclusion is not null
        {%- if arms %} or arm not in ({{ uplift.texts(arms) }}){% endif %}
    union all
    select 'outcome_observed', unit_id, round
    from ({{ log }}) as log
    where exclusion is null and {{ uplift.known_column(plan) }} is null
    union all
    select 'extreme_outcomes', unit_id, round from ({{ uplift.extreme_units(plan) }}) as extreme
    {%- if 'overlap' in plan.steps %}
    union all
    select 'overlap', unit_id, round from ({{ uplift.step(plan, 'overlap') }}) as overlap where not has_overlap
    {%- endif %}
    {%- if plan.outcome.at and plan.assignments.round %}
    union all
    select 'separate_windows', unit_id, round from ({{ uplift.overlapping_windows(plan) }}) as overlapping
    {%- endif %}
{% endmacro %}
