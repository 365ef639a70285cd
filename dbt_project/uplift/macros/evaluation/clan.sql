{# Compares each feature between the top and bottom fifths of each ranking, as if they were two arms. #}
{% macro clan(plan, ranked) %}
    {%- set features = uplift.frame_columns(plan, plan.clan) %}
    {%- set models = ranked.rankings ~ (" where model <> 'response'" if 'response' in uplift.learner_names(plan)[1:] else '') %}
    {%- set bands %}
        select * from ({{ uplift.extreme_groups_query(ranked.blocks, ranked.totals) }}) as bands
        where ranking in (select ranking from ({{ models }}) as models)
    {%- endset %}
    {%- set select %}
        select
            {%- for feature in features %}
            frame.{{ uplift.quote(feature.name) }},
            {%- endfor %}
            ranked.ranking as uplift_ranking,
            ranked.cluster as uplift_cluster,
            ranked.sampling_weight as uplift_sampling_weight,
            bands.side as uplift_side,
            bands.probability as uplift_probability
        from ({{ ranked.units }} and {{ ranked.sample }}) as ranked
        inner join ({{ uplift.keep(bands) }}) as bands on bands.ranking = ranked.ranking and ranked.score between bands.low and bands.high
        inner join ({{ uplift.step(plan, 'frame') }} where {{ ranked.sample }}) as frame on {{ uplift.same_row(plan, 'frame', 'ranked') }}
    {%- endset %}
    {%- set members = uplift.keep(select) %}
    {%- for feature in features if feature.kind == 'text' %}
        {%- do feature.update(levels=uplift.keep(uplift.common_levels(plan, feature, members))) %}
    {%- endfor %}

    {%- set select %}
        select
            models.model,
            models.arm,
            models.model_version,
            compared.*,
            cast(row_number() over (order by models.ranking, compared.feature, compared.level) as integer) as ranking,
            models.ranking as family,
            0 as split,
            {{ uplift.as_double(0) }} as origin,
            false as is_observational,
            {{ uplift.as_double(0) }} as instability
        from ({{ models }}) as models
        cross join (
            {%- for feature in features %}
            {{ 'union all' if not loop.first }}
            {%- if feature.levels %}
            select distinct {{ uplift.text(feature.name) }} as feature, level from ({{ feature.levels }}) as levels
            {%- else %}
            select {{ uplift.text(feature.name) }} as feature, {{ uplift.literal(none, 'text') }} as level
            {%- endif %}
            {%- endfor %}
        ) as compared
    {%- endset %}
    {%- set rankings = uplift.keep(select) %}
    {%- set units %}
        {%- for feature in features %}
        {%- set number = uplift.finite(uplift.number(dict(feature, sql='frame.' ~ uplift.quote(feature.name)))) %}
        {{ 'union all' if not loop.first }}
        select
            rankings.ranking,
            frame.uplift_side as side,
            {{ uplift.as_double(0) }} as score,
            {{ uplift.as_double('case when levels.level = rankings.level then 1 else 0 end') if feature.levels else number }} as outcome,
            frame.uplift_probability as probability,
            {{ uplift.literal(none, 'double') }} as outcome_control,
            {{ uplift.literal(none, 'double') }} as outcome_treated,
            frame.uplift_cluster as cluster,
            frame.uplift_sampling_weight as sampling_weight
        from ({{ members }}) as frame
        inner join ({{ rankings }}) as rankings on rankings.family = frame.uplift_ranking and rankings.feature = {{ uplift.text(feature.name) }}
        {%- if feature.levels %}
        inner join ({{ feature.levels }}) as levels on levels.value = {{ uplift.level_text(feature) }}
        {%- else %}
        where {{ number }} is not null
        {%- endif %}
        {%- endfor %}
    {%- endset %}

    select
        rankings.model,
        rankings.arm,
        rankings.feature,
        rankings.level,
        contrasts.*,
        rankings.model_version,
        {{ uplift.built_at() }} as built_at
    from ({{ uplift.feature_contrasts_query(uplift.measure_groups(plan, units, rankings).groups) }}) as contrasts
    inner join ({{ rankings }}) as rankings on rankings.ranking = contrasts.ranking
{% endmacro %}


{% macro clan_columns() %}
    {{ return(uplift.typed(
        text='model arm feature level', double='mean_most_affected mean_least_affected difference se low high p_value p_value_corrected',
        integer='model_version', timestamp='built_at',
    )) }}
{% endmacro %}
