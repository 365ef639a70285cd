{# A dose as contrasts of arms: each dose of the grid against the lowest, and `marginal`, one more unit of dose. #}

{# Decisions read the grid's contrasts, and curves the marginal one. See `unit_slopes` for its two sides. #}
{% macro dose_contrasts(plan) %}
    {%- set units %}
        from ({{ uplift.numbered_frame(plan) }}) as frame
        inner join ({{ uplift.deciding_rows(plan, 'dose_slopes') }}) as slopes on {{ uplift.same_scored_row(plan, 'frame', 'slopes') }}
    {%- endset %}
    select *, outcome_control as plain_control, outcome_treated as plain_treated
    from (
        select
            {{ uplift.contrast_columns(plan) }},
            'marginal' as arm,
            0 as number,
            false as is_deciding,
            true as is_ranked,
            cast(case when slopes.is_higher then 1 else 0 end as {{ uplift.type('smallint') }}) as side,
            slopes.side_outcome as outcome,
            slopes.side_probability as probability,
            slopes.baseline as outcome_control,
            slopes.baseline + slopes.slope as outcome_treated,
            slopes.slope as uplift,
            slopes.split,
            slopes.model_version
        {{ units }}
        union all
        select
            {{ uplift.contrast_columns(plan) }},
            grid.arm,
            grid.level as number,
            true as is_deciding,
            false as is_ranked,
            {{ uplift.side('coalesce(slopes.level, -1)', 'grid.level', 0) }} as side,
            coalesce(slopes.level_outcome, frame.outcome) as outcome,
            coalesce(slopes.received_probability, 1) as probability,
            slopes.outcome_lowest as outcome_control,
            grid.expected_outcome as outcome_treated,
            grid.effect as uplift,
            slopes.split,
            slopes.model_version
        {{ units }}
        inner join ({{ uplift.deciding_rows(plan, 'dose_grid') }} and level > 0) as grid on {{ uplift.same_row(plan, 'slopes', 'grid') }}
    ) as contrasts
{% endmacro %}


{% macro dose_contrast_scores(plan) %}
    select model, 'marginal' as arm, unit_id, round, split, slope as uplift, model_version from ({{ uplift.step(plan, 'dose_slopes') }}) as slopes
    union all
    select model, arm, unit_id, round, split, effect as uplift, model_version from ({{ uplift.step(plan, 'dose_grid') }}) as grid
{% endmacro %}


{# The doses of the grid, from the lowest, which is the control. #}
{% macro grid_doses(plan) %}
    {{ return(uplift.fetch_once('select level, arm, dose from (' ~ uplift.step(plan, 'dose_grid') ~ ') as grid group by level, arm, dose order by level')) }}
{% endmacro %}


{# Each dose is an arm, priced by how far it lies above the lowest. #}
{% macro dose_costs(declared, doses) %}
    {% set costs = {} %}
    {% for cost in declared.values() %}
        {% for each in doses[1:] %}
            {% set more = each.dose | float - doses[0].dose | float %}
            {% do costs.update({each.arm: dict(cost, each=cost.each * more, revenue_share=cost.revenue_share * more)}) %}
        {% endfor %}
    {% endfor %}
    {{ return(costs) }}
{% endmacro %}
