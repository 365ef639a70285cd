{# Effects that need no ranking: of each arm, of one treated arm against another, and within segments and features' bins. #}
{% macro effects(plan, binned) %}
    {%- set frame, arms = uplift.step(plan, 'frame'), uplift.step(plan, 'arms') %}
    {%- set no_text, segments = uplift.literal(none, 'text'), [] %}
    {%- for column in uplift.frame_columns(plan, plan.segments) if not plan.assignments.dose %}
        {%- do segments.append(dict(column, levels=uplift.keep(uplift.common_levels(plan, column, frame)))) %}
    {%- endfor %}
    {%- set has_pairs = not (plan.assignments.dose or uplift.treated_arms(plan) | length == 1) %}
    {%- set select %}
        select
            contrasts.*,
            cast(row_number() over (order by family, contrasts.arm, rival, segment, contrasts.level) as integer) as ranking,
            dense_rank() over (order by family, contrasts.arm, rival, segment) as split,
            settings.*
        from (
            select 'average' as family, arm, {{ no_text }} as rival, {{ no_text }} as segment, {{ no_text }} as level from ({{ arms }}) as arms
            {%- if has_pairs %}
            union all
            select 'arms', one.arm, other.arm as rival, null, null
            from ({{ arms }}) as one
            inner join ({{ arms }}) as other on other.ranking > one.ranking
            {%- endif %}
            {%- for segment in segments %}
            union all
            select distinct 'segment', arms.arm, {{ no_text }}, {{ uplift.text(segment.name) }}, levels.level
            from ({{ arms }}) as arms
            cross join ({{ segment.levels }}) as levels
            {%- endfor %}
            {%- if binned %}
            union all
            select 'feature', arm, {{ no_text }}, feature, {{ uplift.as_text('bin') }} from ({{ uplift.step(plan, 'feature_bins') }}) as bins
            {%- endif %}
        ) as contrasts
        cross join (select {{ uplift.ranking_settings(plan) }} from ({{ frame }}) as frame) as settings
    {%- endset %}
    {%- set rankings = uplift.keep(select) %}
    {%- set units = [uplift.compared_evidence(plan, rankings, 'average')] + ([uplift.compared_evidence(plan, rankings, 'arms')] if has_pairs else []) %}
    {%- for segment in segments %}
        {%- do units.append(uplift.compared_evidence(plan, rankings, 'segment', segment)) %}
    {%- endfor %}
    {%- do units.append(uplift.compared_bins(binned, rankings)) if binned %}
    {%- set groups = uplift.measure_groups(plan, units | join('union all'), rankings).groups %}
    select
        rankings.family as comparison,
        rankings.arm,
        rankings.rival,
        rankings.segment,
        rankings.level,
        grouped.*,
        contrasted.verdict,
        arms.model_version,
        {{ uplift.built_at() }} as built_at
    from ({{ groups }}) as grouped
    inner join ({{ rankings }}) as rankings on rankings.ranking = grouped.ranking
    inner join ({{ arms }}) as arms on arms.arm = rankings.arm
    inner join ({{ uplift.arm_contrasts_query(groups) }}) as contrasted on contrasted.ranking = grouped.ranking
{% endmacro %}


{# The deciding rows as the units of one family of comparisons. #}
{% macro compared_evidence(plan, rankings, family, segment=none) %}
    {%- set evidence, is_on_treated = uplift.deciding_evidence(plan), plan.effect_on == 'treated' %}
    {%- set control = 'rival.outcome_treated' if family == 'arms' else 'evidence.outcome_control' %}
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
        evidence.cluster,
        evidence.sampling_weight
    from ({{ evidence }}) as evidence
    {%- if segment %}
    inner join ({{ uplift.step(plan, 'frame') }}) as frame on {{ uplift.same_row(plan, 'frame', 'evidence') }}
    inner join ({{ segment.levels }}) as levels on levels.value = {{ uplift.level_text(segment) }}
    {%- endif %}
    inner join ({{ rankings }}) as rankings on rankings.family = '{{ family }}' and rankings.arm = evidence.arm
    {%- if segment %}
        and rankings.segment = {{ uplift.text(segment.name) }} and rankings.level = levels.level
    {%- elif family == 'arms' %}
    inner join ({{ evidence }}) as rival on {{ uplift.same_row(plan, 'rival', 'evidence') }} and rival.arm = rankings.rival
    {%- endif %}
    {%- if is_on_treated %}
    inner join ({{ uplift.step(plan, 'overlap') }}) as overlap on {{ uplift.same_row(plan, 'overlap', 'evidence') }}
    {%- endif %}
{% endmacro %}


{% macro effects_columns() %}
    {{ return(dict(
        uplift.typed(text='comparison arm rival segment level verdict', integer='model_version', timestamp='built_at'),
        **uplift.group_effects_columns()
    )) }}
{% endmacro %}
