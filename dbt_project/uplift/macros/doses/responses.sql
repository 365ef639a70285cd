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
        {%- for name in ('out_of_fold_uplift', 'uplift_low', 'uplift_high') %}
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


{# Each dose against the lowest, doubly robust and from all units. #}
{% macro dose_comparisons(plan) %}
    {%- set units %}
        select
            grid.level as ranking,
            {{ uplift.side('coalesce(slopes.level, -1)', 'grid.level', 0) }} as side,
            {{ uplift.as_double(0) }} as score,
            coalesce(slopes.level_outcome, frame.outcome) as outcome,
            coalesce(slopes.received_probability, 1) as probability,
            slopes.outcome_lowest as outcome_control,
            grid.expected_outcome as outcome_treated,
            frame.uplift_cluster as cluster
        from ({{ uplift.deciding_rows(plan, 'dose_grid') }} and level > 0) as grid
        inner join ({{ uplift.deciding_rows(plan, 'dose_slopes') }}) as slopes on {{ uplift.same_row(plan, 'slopes', 'grid') }}
        inner join ({{ uplift.numbered_frame(plan) }}) as frame on {{ uplift.same_dose_unit(plan, 'frame', 'slopes') }}
    {%- endset %}

    with doses as (select distinct level, arm, model_version from ({{ uplift.step(plan, 'dose_grid') }}) as grid),

    rankings as (
        select level as ranking, arm, model_version, 0 as family, level as split, settings.*
        from doses
        cross join (select {{ uplift.ranking_settings(dict(plan, observational=true)) }} from ({{ uplift.step(plan, 'frame') }}) as frame) as settings
        where level > 0
    ),
    {{ uplift.groups_stage(plan, units) }}

    select
        'average' as comparison,
        rankings.arm,
        (select arm from doses where level = 0) as against,
        {%- for name in ('segment', 'level', 'verdict') %}
        {{ uplift.literal(none, 'text') }} as {{ name }},
        {%- endfor %}
        grouped.*,
        rankings.model_version,
        {{ uplift.built_at() }} as built_at
    from grouped
    inner join rankings on rankings.ranking = grouped.ranking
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
    from ({{ uplift.fitted_response_query(uplift.step(plan, 'dose_grid') ~ " where split <> 'audience'") }}) as fitted
    left join ({{ uplift.step(plan, 'comparisons') }}) as grouped on grouped.ranking = fitted.level
{% endmacro %}


{# A response is taken at its word. Calibrating each dose by itself would cost it its shape. #}
{% macro dose_pieces(plan) %}
    select {{ uplift.all_but('keeps_score', uplift.score_pieces_columns(), 'pieces') }}, true as keeps_score
    from ({{ uplift.score_pieces(uplift.grid_plan(plan)) }}) as pieces
{% endmacro %}


{# For each unit that gets a decision. Its best dose is the targeted policy's, whichever policy the decisions follow. #}
{% macro dose_saturation(plan) %}
    {%- set targeted = uplift.grid_plan(dict(plan, policy=dict(plan.policy, follow='targeted'))) %}
    {%- set step = 'audience' if plan.audience else 'frame' %}
    {%- set grid %}
        select *, {{ plan.economics.lower_is_better | lower }} as lower_is_better
        from ({{ uplift.step(plan, 'dose_grid') }}) as grid
        where model = {{ uplift.text(uplift.learner_names(plan)[0]) }} and split {{ '=' if plan.audience else '<>' }} 'audience'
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
    inner join ({{ uplift.unit_saturation_query(grid) }}) as saturation on {{ uplift.same_dose_unit(plan, 'frame', 'saturation', step) }}
    inner join ({{ uplift.decisions(targeted) }}) as best on best.unit_id = frame.unit_id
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
