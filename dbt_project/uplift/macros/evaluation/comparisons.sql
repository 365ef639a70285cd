{# Effects that need no ranking: of each arm, of one treated arm against another, and within segments. #}
{% macro comparisons(plan) %}
    {%- set control, frame = uplift.text(plan.assignments.control), uplift.step(plan, 'frame') %}
    {%- set segments = uplift.frame_columns(plan, plan.segments) %}
    {%- set no_text = uplift.literal(none, 'text') %}
    {%- set is_adjusted = plan.covariate or plan.trains %}
    {%- set is_on_treated = plan.effect_on == 'treated' %}
    {%- set holdout = uplift.deciding_holdout(plan) if plan.trains %}
    {#- With one treated arm, one row of its scores predicts both sides. #}
    {%- set is_paired = plan.trains and not plan.observational and uplift.has_one_arm(uplift.treated_arms(plan)) %}
    {%- set units %}
        {%- for segment in [none] + segments %}
        {%- set number = loop.index0 %}
        {#- A model's predictions for its own training units would understate the noise. #}
        {%- for split in (['train', 'holdout'] if plan.trains and not plan.observational else [none]) %}
        {%- set is_predicted = split == 'holdout' or plan.observational %}
        {{ 'union all' if number or not loop.first }}
        select
            rankings.ranking,
            {{ uplift.side('frame.arm', 'rankings.arm', 'rankings.against') }} as side,
            {{ uplift.as_double(0) }} as score,
            frame.outcome,
            {{ 'overlap.target_probability' if is_on_treated else 'frame.probability' }} as probability,
            {%- for name in ('control', 'treated') %}
            {%- set predicted = uplift.on_line(plan, 'rankings.' ~ name ~ '_') if is_adjusted else uplift.literal(none, 'double') %}
            {{ 'coalesce(' ~ ('holdout.outcome_' ~ name if is_paired else name ~ '.prediction') ~ ', ' ~ predicted ~ ')' if is_predicted else predicted }} as outcome_{{ name }},
            {%- endfor %}
            frame.uplift_cluster as cluster
        from ({{ uplift.numbered_frame(plan) }}) as frame
        {%- if segment %}
        inner join levels_{{ number }} as levels on levels.value = {{ uplift.level_text(segment) }}
        inner join rankings on rankings.segment = {{ uplift.text(segment.name) }} and rankings.level = levels.level
        {%- else %}
        cross join (select * from rankings where segment is null) as rankings
        {%- endif %}
        {%- if is_on_treated %}
        {#- On the treated, both arms are measured against what they would do untreated. #}
        inner join ({{ uplift.step(plan, 'overlap') }}) as overlap on {{ uplift.same_row(plan, 'overlap', 'frame') }}
        {%- endif %}
        {%- if is_predicted and is_paired %}
        left join ({{ holdout }}) as holdout on {{ uplift.same_row(plan, 'holdout', 'frame') }}
        {%- endif %}
        {%- for name, arm in (('control', 'against'), ('treated', 'against' if is_on_treated else 'arm')) if is_predicted and not is_paired %}
        left join predictions as {{ name }}
            on {{ uplift.same_row(plan, name, 'frame') }} and {{ name }}.arm = rankings.{{ arm }}
        {%- endfor %}
        {{ 'where frame.split = ' ~ uplift.text(split) if split }}
        {%- endfor %}
        {%- endfor %}
    {%- endset %}

    with arms as ({{ uplift.treated_arms(plan) }}),
    lines as ({{ uplift.covariate_lines(plan) }}),
    {%- for segment in segments %}
    levels_{{ loop.index }} as ({{ uplift.common_levels(plan, segment, frame) }}),
    {%- endfor %}
    {%- if plan.observational %}
    predictions as ({{ uplift.step(plan, 'nuisance') }}),
    {%- elif plan.trains and not is_paired %}
    predictions as (
        select unit_id, round, arm, outcome_treated as prediction from ({{ holdout }}) as holdout
        union all
        select unit_id, round, {{ control }}, outcome_control from ({{ holdout }}) as holdout where arm = (select min(arm) from arms)
    ),
    {%- endif %}

    contrasts as (
        select 'average' as family, arm, {{ control }} as against, {{ no_text }} as segment, {{ no_text }} as level from arms
        union all
        select 'arms', one.arm, other.arm as against, null, null from arms as one inner join arms as other on other.number > one.number
        {%- for segment in segments %}
        union all
        select distinct 'segment', arms.arm, {{ control }}, {{ uplift.text(segment.name) }}, levels.level
        from arms
        cross join levels_{{ loop.index }} as levels
        {%- endfor %}
    ),

    rankings as (
        select
            contrasts.*,
            cast(row_number() over (order by family, contrasts.arm, against, segment, contrasts.level) as integer) as ranking,
            dense_rank() over (order by family, contrasts.arm, against, segment) as split,
            {%- for name in ('control', 'treated') if is_adjusted %}
            {%- for part in ('centre', 'level', 'slope') %}
            {{ name }}.{{ part }} as {{ name }}_{{ part }},
            {%- endfor %}
            {%- endfor %}
            settings.*
        from contrasts
        cross join (select {{ uplift.ranking_settings(plan) }} from ({{ frame }}) as frame) as settings
        {%- if is_adjusted %}
        left join lines as control on control.arm = contrasts.against
        left join lines as treated on treated.arm = contrasts.arm
        {%- endif %}
    ),
    {{ uplift.groups_stage(plan, units) }}

    select
        rankings.family as comparison,
        rankings.arm,
        rankings.against,
        rankings.segment,
        rankings.level,
        grouped.*,
        contrasted.verdict,
        {{ '(select max(model_version) from (' ~ uplift.step(plan, 'scores') ~ ') as scores)' if plan.trains else uplift.literal(none, 'integer') }} as model_version,
        {{ uplift.built_at() }} as built_at
    from grouped
    inner join rankings on rankings.ranking = grouped.ranking
    inner join ({{ uplift.arm_contrasts_query('select * from grouped') }}) as contrasted on contrasted.ranking = grouped.ranking
{% endmacro %}
