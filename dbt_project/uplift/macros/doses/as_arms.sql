{# A dose experiment as one with arms, so that the evaluation's and the policy's macros serve it as they are.
   `stand_ins` replaces the selects of some steps. #}

{# Two arms, whose difference is the effect of one more unit of dose. See `unit_slopes`. #}
{% macro marginal_plan(plan) %}
    {% set slopes = uplift.step(plan, 'dose_slopes') %}
    {% set frame = uplift.dose_frame(plan, "case when uplift_is_higher then 'marginal' else 'given' end", 'uplift_side_outcome', 'uplift_side_probability') %}
    {% set scores %}
        select
            model, 'marginal' as arm, unit_id, round, split, slope as uplift,
            baseline as outcome_control, baseline + slope as outcome_treated, model_version
        from ({{ slopes }}) as slopes
    {% endset %}
    {% set nuisance %}
        {%- for arm, prediction in {'given': 'baseline', 'marginal': 'baseline + slope'}.items() %}
        {{ 'union all' if not loop.first }}
        select unit_id, round, '{{ arm }}' as arm, {{ prediction }} as prediction from ({{ uplift.deciding_rows(plan, 'dose_slopes') }}) as slopes
        {%- endfor %}
    {% endset %}
    {{ return(dict(
        plan, observational=true, assignments=dict(plan.assignments, control='given'),
        stand_ins={'frame': frame, 'scores': scores, 'nuisance': nuisance}
    )) }}
{% endmacro %}


{# An arm for each dose of the grid, the lowest being the control. A dose that such units never got has no score. #}
{% macro grid_plan(plan) %}
    {% set listed = 'select level, arm, dose from (' ~ uplift.step(plan, 'dose_grid') ~ ') as grid group by level, arm, dose' %}
    {% set doses = uplift.fetch(listed ~ ' order by level') if uplift.is_building() else [] %}
    {% set costs = {} %}
    {% for cost in plan.economics.cost.values() %}
        {% for each in doses[1:] %}
            {% set more = each.dose | float - doses[0].dose | float %}
            {% do costs.update({each.arm: dict(cost, each=cost.each * more, revenue_share=cost.revenue_share * more)}) %}
        {% endfor %}
    {% endfor %}
    {% set arm %}
        case uplift_level when -1 then ''{% for each in doses %} when {{ each.level }} then {{ uplift.text(each.arm) }}{% endfor %} end
    {% endset %}
    {% set frame = uplift.dose_frame(plan, arm, 'coalesce(uplift_level_outcome, frame.outcome)', 'coalesce(uplift_received_probability, 1)') %}
    {{ return(dict(
        plan, observational=false, economics=dict(plan.economics, cost=costs),
        assignments=dict(plan.assignments, control=doses[0].arm if doses else '0'),
        stand_ins={'frame': frame, 'scores': uplift.dose_scores(plan, 'case when grid.is_supported then grid.effect end')}
    )) }}
{% endmacro %}


{# The frame, with an arm, an outcome and a probability that are expressions over it and the deciding model's `slopes`. #}
{% macro dose_frame(plan, arm, outcome, probability) %}
    select
        frame.unit_id, frame.round, frame.split, frame.fold, frame.cluster_id, frame.assigned_at,
        {{ arm }} as arm,
        {{ outcome }} as outcome,
        {{ probability }} as probability
        {%- for name in plan.columns %},
        frame.{{ uplift.quote(name) }}
        {%- endfor %}
    from ({{ uplift.step(plan, 'frame') }}) as frame
    inner join (
        select
            unit_id, round, level as uplift_level, is_higher as uplift_is_higher, level_outcome as uplift_level_outcome,
            received_probability as uplift_received_probability, side_outcome as uplift_side_outcome, side_probability as uplift_side_probability
        from ({{ uplift.deciding_rows(plan, 'dose_slopes') }}) as slopes
    ) as slopes on {{ uplift.same_dose_unit(plan, 'frame', 'slopes') }}
{% endmacro %}


{# The first model's rows of a step, for the experiment's own units. #}
{% macro deciding_rows(plan, step) %}
    {{ uplift.step(plan, step) }} where split <> 'audience' and model = {{ uplift.text(uplift.learner_names(plan)[0]) }}
{% endmacro %}


{# The grid's ids are text where those of the frame and of the audience differ in type. #}
{% macro same_dose_unit(plan, units, grid, step='frame') -%}
    {{ uplift.same_unit(units ~ '.unit_id', uplift.id_kind(plan, step), grid ~ '.unit_id', uplift.id_kind(plan, 'dose_grid')) }}
        and {{ units }}.round = {{ grid }}.round
{%- endmacro %}
