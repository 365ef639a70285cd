{# Compares each feature between the top and bottom fifths of each ranking, as if they were two arms. #}
{% macro clan(plan) %}
    {%- set features = uplift.frame_columns(plan, plan.clan) %}
    {%- set units %}
        {%- for feature in features %}
        {%- set number = uplift.finite(uplift.number(dict(feature, sql='frame.' ~ uplift.quote(feature.name)))) %}
        {{ 'union all' if not loop.first }}
        select
            rankings.ranking,
            frame.uplift_side as side,
            {{ uplift.as_double(0) }} as score,
            {{ uplift.as_double('case when levels.level = rankings.level then 1 else 0 end') if feature.kind == 'text' else number }} as outcome,
            frame.uplift_probability as probability,
            {{ uplift.literal(none, 'double') }} as outcome_control,
            {{ uplift.literal(none, 'double') }} as outcome_treated,
            frame.uplift_cluster as cluster
        from members as frame
        inner join rankings on rankings.family = frame.uplift_ranking and rankings.feature = {{ uplift.text(feature.name) }}
        {%- if feature.kind == 'text' %}
        inner join levels_{{ loop.index }} as levels on levels.value = {{ uplift.level_text(feature) }}
        {%- else %}
        where {{ number }} is not null
        {%- endif %}
        {%- endfor %}
    {%- endset %}

    with judged_rankings as (
        select * from (with {{ uplift.stored_blocks(plan) }} select * from rankings) as every_ranking
        {{ "where model <> 'response'" if 'response' in uplift.learner_names(plan)[1:] }}
    ),
    bands as (
        with {{ uplift.stored_blocks(plan) }}
        select * from ({{ uplift.extreme_groups_query('select * from blocks', 'select * from totals') }}) as bands
        where ranking in (select ranking from judged_rankings)
    ),

    members as (
        select
            {%- for feature in features %}
            frame.{{ uplift.quote(feature.name) }},
            {%- endfor %}
            judged.ranking as uplift_ranking,
            judged.cluster as uplift_cluster,
            bands.side as uplift_side,
            bands.probability as uplift_probability
        from ({{ uplift.ranked_evidence(plan) }}) as judged
        inner join bands on bands.ranking = judged.ranking and judged.score between bands.low and bands.high
        inner join ({{ uplift.step(plan, 'frame') }}) as frame on {{ uplift.same_row(plan, 'frame', 'judged') }}
        {{- " and frame.split = 'holdout'" if not (plan.scores or uplift.is_cross_fitted(plan)) }}
    ),
    {%- for feature in features %}
    {%- if feature.kind == 'text' %}
    levels_{{ loop.index }} as ({{ uplift.common_levels(plan, feature, 'select * from members') }}),
    {%- endif %}
    {%- endfor %}

    compared as (
        {%- for feature in features %}
        {{ 'union all' if not loop.first }}
        {%- if feature.kind == 'text' %}
        select distinct {{ uplift.text(feature.name) }} as feature, level from levels_{{ loop.index }}
        {%- else %}
        select {{ uplift.text(feature.name) }} as feature, {{ uplift.literal(none, 'text') }} as level
        {%- endif %}
        {%- endfor %}
    ),

    rankings as (
        select
            judged_rankings.model,
            judged_rankings.arm,
            judged_rankings.model_version,
            compared.*,
            cast(row_number() over (order by judged_rankings.ranking, compared.feature, compared.level) as integer) as ranking,
            judged_rankings.ranking as family,
            0 as split,
            {{ uplift.as_double(0) }} as origin,
            false as is_observational,
            {{ uplift.as_double(0) }} as instability
        from judged_rankings
        cross join compared
    ),
    {{ uplift.groups_stage(plan, units) }}

    select
        rankings.model,
        rankings.arm,
        rankings.feature,
        rankings.level,
        contrasts.*,
        rankings.model_version,
        {{ uplift.built_at() }} as built_at
    from ({{ uplift.feature_contrasts_query('select * from grouped') }}) as contrasts
    inner join rankings on rankings.ranking = contrasts.ranking
{% endmacro %}
