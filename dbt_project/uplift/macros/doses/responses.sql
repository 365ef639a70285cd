{# Each dose against the lowest, in the shape of the scores of arms. #}
{% macro dose_scores(plan, uplift_column='grid.effect') %}
    {%- set grid = uplift.step(plan, 'dose_grid') %}
    select
        grid.model,
        grid.arm,
        grid.unit_id,
        grid.round,
        grid.split,
        {{ uplift_column }} as uplift,
        slopes.outcome_lowest as outcome_control,
        grid.expected_outcome as outcome_treated,
        {%- for name in ('uplift_low', 'uplift_high') %}
        {{ uplift.literal(none, 'double') }} as {{ name }},
        {%- endfor %}
        grid.model_version,
        grid.built_at
    from ({{ grid }} where level > 0) as grid
    inner join ({{ uplift.step(plan, 'dose_slopes') }}) as slopes
        on slopes.model = grid.model and {{ uplift.same_row(plan, 'slopes', 'grid') }} and slopes.split = grid.split
{% endmacro %}


{% macro dose_slopes(plan) %}
    {%- set grid = uplift.step(plan, 'dose_grid') %}
    select *, (select max(model_version) from ({{ grid }}) as grid) as model_version
    from ({{ uplift.unit_slopes_query(grid) }}) as slopes
{% endmacro %}


{# The measured effects, beside each model's own averages. #}
{% macro dose_response(plan) %}
    select
        fitted.model,
        fitted.dose,
        {%- for name in ('effect', 'effect_se', 'effect_low', 'effect_high') %}
        case when fitted.level = 0 then 0 else grouped.{{ name }} end as {{ name }},
        {%- endfor %}
        grouped.p_value,
        fitted.fitted_effect,
        fitted.marginal_effect,
        fitted.n_units,
        fitted.supported_share,
        (select max(model_version) from ({{ uplift.step(plan, 'dose_slopes') }}) as slopes) as model_version,
        {{ uplift.built_at() }} as built_at
    from ({{ uplift.fitted_response_query(uplift.step(plan, 'dose_grid') ~ " where split in ('train', 'holdout')") }}) as fitted
    inner join (select distinct level, arm from ({{ uplift.step(plan, 'dose_grid') }}) as grid) as doses on doses.level = fitted.level
    left join ({{ uplift.step(plan, 'effects') }}) as grouped on grouped.arm = doses.arm
{% endmacro %}


{% macro dose_response_columns() %}
    {{ return(dict(
        uplift.typed(text='model', double='dose effect effect_se effect_low effect_high p_value fitted_effect marginal_effect', bigint='n_units'),
        supported_share='double', model_version='integer', built_at='timestamp',
    )) }}
{% endmacro %}


{# For each unit that gets a decision. Its best dose is the targeted policy's, whichever policy the decisions follow. #}
{% macro dose_saturation(plan) %}
    {%- set step = 'audience' if plan.audience else 'frame' %}
    {%- set grid %}
        select *, {{ plan.economics.lower_is_better | lower }} as lower_is_better
        from ({{ uplift.step(plan, 'dose_grid') }}) as grid
        where model = {{ uplift.text(uplift.learner_names(plan)[0]) }} and split {{ uplift.decided_split(plan) }}
    {%- endset %}
    select
        frame.unit_id,
        saturation.saturation_dose,
        saturation.ceiling,
        saturation.is_saturated,
        doses.dose as best_dose,
        best.expected_uplift as best_effect,
        best.cost as best_cost,
        best.model_version,
        best.built_at
        {%- for segment in uplift.frame_columns(plan, plan.segments) %},
        {{ uplift.level_text(segment) }} as uplift_segment_{{ loop.index }}
        {%- endfor %}
    from ({{ uplift.decided_units(plan).sql }}) as frame
    inner join ({{ uplift.unit_saturation_query(grid) }}) as saturation on {{ uplift.same_scored_row(plan, 'frame', 'saturation', step) }}
    inner join ({{ uplift.decisions(plan, follow='targeted') }}) as best on best.unit_id = frame.unit_id
    inner join (select distinct arm, dose from ({{ grid }}) as grid) as doses on doses.arm = best.action
{% endmacro %}


{# The sums of `dose_saturation`, over all units and by the levels of each segment. #}
{% macro dose_segments(plan) %}
    {%- set units %}
        {%- for segment in [none] + plan.segments %}
        {{ 'union all' if not loop.first }}
        select
            {{ uplift.literal(segment, 'text') }} as segment,
            {{ 'uplift_segment_' ~ loop.index0 if segment else uplift.literal(none, 'text') }} as level,
            units.*
        from ({{ uplift.step(plan, 'dose_saturation') }}) as units
        {%- endfor %}
    {%- endset %}
    {{ uplift.segment_saturation_query(units) }}
{% endmacro %}
