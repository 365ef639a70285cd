{# Effects that need no ranking: of each arm, of one treated arm against another, and within segments. #}
{% macro comparisons(plan) %}
    {%- set evidence, frame = uplift.deciding_evidence(plan), uplift.step(plan, 'frame') %}
    {%- set segments = uplift.frame_columns(plan, plan.segments) if not plan.assignments.dose else [] %}
    {%- set has_pairs = not (plan.assignments.dose or uplift.has_one_arm(evidence)) %}
    {%- set no_text, is_on_treated = uplift.literal(none, 'text'), plan.effect_on == 'treated' %}
    {%- set units %}
        {%- for family in ['average'] + ['arms'] * has_pairs + ['segment'] * segments | length %}
        {%- set number = loop.index - 1 - has_pairs %}
        {%- set control = 'rival.outcome_treated' if family == 'arms' else 'evidence.outcome_control' %}
        {{ 'union all' if not loop.first }}
        select
            rankings.ranking,
            {%- if family == 'arms' %}
            cast(case when evidence.side = 1 then 1 when rival.side = 1 then 0 else 2 end as smallint) as side,
            {%- else %}
            evidence.side,
            {%- endif %}
            {{ uplift.as_double(0) }} as score,
            evidence.outcome,
            {{ 'overlap.target_probability' if is_on_treated else 'evidence.probability' }} as probability,
            {{ control }} as outcome_control,
            {#- On the treated, both arms are measured against what they would do untreated. #}
            {{ control if is_on_treated else 'evidence.outcome_treated' }} as outcome_treated,
            evidence.cluster
        from ({{ evidence }}) as evidence
        {%- if family == 'segment' %}
        inner join ({{ frame }}) as frame on {{ uplift.same_row(plan, 'frame', 'evidence') }}
        inner join levels_{{ number }} as levels on levels.value = {{ uplift.level_text(segments[number - 1]) }}
        {%- endif %}
        inner join rankings on rankings.family = '{{ family }}' and rankings.arm = evidence.arm
        {%- if family == 'segment' %}
            and rankings.segment = {{ uplift.text(segments[number - 1].name) }} and rankings.level = levels.level
        {%- elif family == 'arms' %}
        inner join ({{ evidence }}) as rival on {{ uplift.same_row(plan, 'rival', 'evidence') }} and rival.arm = rankings.against
        {%- endif %}
        {%- if is_on_treated %}
        inner join ({{ uplift.step(plan, 'overlap') }}) as overlap on {{ uplift.same_row(plan, 'overlap', 'evidence') }}
        {%- endif %}
        {%- endfor %}
    {%- endset %}

    with arms as (
        select arm, min(ranking) as number, max(model_version) as model_version from ({{ evidence }}) as evidence group by arm
    ),
    {%- for segment in segments %}
    levels_{{ loop.index }} as ({{ uplift.common_levels(plan, segment, frame) }}),
    {%- endfor %}

    contrasts as (
        select 'average' as family, arm, {{ no_text }} as against, {{ no_text }} as segment, {{ no_text }} as level from arms
        {%- if has_pairs %}
        union all
        select 'arms', one.arm, other.arm as against, null, null from arms as one inner join arms as other on other.number > one.number
        {%- endif %}
        {%- for segment in segments %}
        union all
        select distinct 'segment', arms.arm, {{ no_text }}, {{ uplift.text(segment.name) }}, levels.level
        from arms
        cross join levels_{{ loop.index }} as levels
        {%- endfor %}
    ),

    rankings as (
        select
            contrasts.*,
            cast(row_number() over (order by family, contrasts.arm, against, segment, contrasts.level) as integer) as ranking,
            dense_rank() over (order by family, contrasts.arm, against, segment) as split,
            settings.*
        from contrasts
        cross join (select {{ uplift.ranking_settings(plan) }} from ({{ frame }}) as frame) as settings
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
        arms.model_version,
        {{ uplift.built_at() }} as built_at
    from grouped
    inner join rankings on rankings.ranking = grouped.ranking
    inner join arms on arms.arm = rankings.arm
    inner join ({{ uplift.arm_contrasts_query('select * from grouped') }}) as contrasted on contrasted.ranking = grouped.ranking
{% endmacro %}
