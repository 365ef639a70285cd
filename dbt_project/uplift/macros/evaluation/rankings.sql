{# A ranking is one model's scores for one treated arm, on the units whose scores were made without them. #}

{% macro blocks(plan) %}
    with rankings as (
        select
            ranking,
            min(model) as model,
            min(arm) as arm,
            min(model_version) as model_version,
            count(*) - count(score) as n_unscored,
            {{ uplift.ranking_settings(plan, 'max(instability)') }}
        from ({{ uplift.step(plan, 'evidence') }}) as evidence
        where is_ranked
        group by ranking
    ),
    {{ uplift.blocks_stage(uplift.ranked_evidence(plan)) }}

    select * from rankings inner join blocks using (ranking)
{% endmacro %}


{% macro effects(plan) %}
    with {{ uplift.stored_blocks(plan) }},
    {{ uplift.effects_stage(plan, uplift.ranked_evidence(plan)) }}

    select rankings.model, rankings.arm, rankings.model_version, {{ uplift.built_at() }} as built_at, effects.*
    from effects
    inner join rankings on rankings.ranking = effects.ranking
{% endmacro %}


{# Metrics and their paired differences share a table, since both come from the same pass over the units. #}
{% macro metrics(plan) %}
    {%- set is_paired = (uplift.learner_names(plan) + plan.scores) | length > 1 %}
    with {{ uplift.stored_blocks(plan) }},
    effects as ({{ uplift.step(plan, 'effects') }}),
    {{ uplift.metrics_stage(plan, uplift.ranked_evidence(plan), is_paired) }},

    results as (
        select
            ranking, {{ uplift.literal(none, 'integer') }} as rival, metric, value, se, low, high, p_value,
            {{ uplift.literal(none, 'text') }} as verdict
        from metrics
        {%- if is_paired %}
        {%- set pairs %}
            select one.ranking, other.ranking as rival
            from rankings as one
            inner join rankings as other on other.arm = one.arm and other.ranking > one.ranking
        {%- endset %}
        union all
        select ranking, rival, metric, difference, se, low, high, p_value, verdict
        from ({{ uplift.paired_differences_query(pairs, 'select * from variances', 'select * from clusters', 'select * from effects') }}) as paired
        {%- endif %}
    )

    select
        results.ranking,
        rankings.model,
        rankings.arm,
        rivals.model as rival,
        {%- for name in ('metric', 'value', 'se', 'low', 'high', 'p_value', 'verdict') %}
        results.{{ name }},
        {%- endfor %}
        cast(totals.total_all_n as bigint) as n_units,
        rankings.n_unscored,
        rankings.model_version,
        {{ uplift.built_at() }} as built_at
    from results
    inner join rankings on rankings.ranking = results.ranking
    inner join totals on totals.ranking = results.ranking
    left join rankings as rivals on rivals.ranking = results.rival
{% endmacro %}


{# Gives `blocks`, `rankings` and `totals`. #}
{% macro stored_blocks(plan) %}
    blocks as ({{ uplift.step(plan, 'blocks') }}),
    rankings as (select distinct ranking, model, arm, model_version, n_unscored, origin, is_observational, instability from blocks),
    {{ uplift.totals_stage() }}
{% endmacro %}
