{# A ranking is one model's scores for one treated arm, on the units whose scores were made without them. #}

{# Adds the parts `ranges` and `metrics`, and gives what `measure_metrics` gives. #}
{% macro add_rankings(plan) %}
    {% set evidence = uplift.step(plan, 'evidence') ~ ' where is_ranked' %}
    {% set is_paired = (uplift.learner_names(plan) + plan.scores) | length > 1 %}
    {% set select %}
        select
            ranking,
            min(model) as model,
            min(arm) as arm,
            min(model_version) as model_version,
            count(*) - count(score) as n_unscored,
            count(score) as n_scored,
            count(case when outcome <> 0 then score end) as n_responses,
            {{ uplift.ranking_settings(plan, 'max(instability)') }}
        from ({{ evidence }}) as evidence
        group by ranking
    {% endset %}
    {% set rankings, units = uplift.keep(select), evidence ~ ' and score is not null' %}
    {% if is_paired and uplift.scores_hold_the_evidence(plan) %}
        {#- The view joins a later model's scores to the first's predictions, which is better done once. #}
        {% set columns = 'ranking, side, score, outcome, probability, outcome_control, outcome_treated, cluster' %}
        {% set kept = uplift.keep('select ' ~ columns ~ ' from (' ~ units ~ ') as units') %}
        {% set units = 'select * from (select *, cluster as unit_id, ' ~ uplift.as_double(1) ~ ' as sampling_weight from (' ~ kept ~ ') as kept) as units where true' %}
    {% endif %}
    {% set sample = uplift.sample_condition(plan, rankings) %}
    {% set found = uplift.measure_metrics(plan, uplift.measure_rankings(plan, units, rankings), units ~ ' and ' ~ sample if is_paired) %}
    {% set ranges %}
        select rankings.model, rankings.arm, rankings.model_version, {{ uplift.built_at() }} as built_at, effects.*
        from ({{ found.effects }}) as effects
        inner join ({{ rankings }}) as rankings on rankings.ranking = effects.ranking
    {% endset %}
    {% do uplift.add_part('ranges', ranges) %}
    {% do uplift.add_part('metrics', uplift.named_metrics(found, is_paired)) %}
    {{ return(dict(found, sample=sample)) }}
{% endmacro %}


{# How alike two rankings' errors are, and who is in their fifths, is clear from 200,000 units with 5,000 responses. #}
{% macro sample_condition(plan, rankings) %}
    {% set steps = [] %}
    {% for row in uplift.fetch_once(rankings) %}
        {% do steps.append([row.n_scored // 200000, row.n_responses // 5000] | min | int) %}
    {% endfor %}
    {{ return(uplift.one_in(steps | min | default(1))) }}
{% endmacro %}


{% macro one_in(step, id='unit_id') %}
    {{ return(uplift.spelt('quick_hash', id) ~ ' % ' ~ step ~ ' = 0' if step > 1 else 'true') }}
{% endmacro %}


{# Each ranking's metrics and, with a `rival`, their paired differences. #}
{% macro named_metrics(found, is_paired) %}
    select
        results.ranking,
        rankings.model,
        rankings.arm,
        rivals.model as rival,
        {%- for name in ('metric', 'value', 'se', 'low', 'high', 'p_value', 'verdict') %}
        results.{{ name }},
        {%- endfor %}
        rankings.n_scored as n_units,
        rankings.n_unscored,
        rankings.model_version,
        {{ uplift.built_at() }} as built_at
    from (
        select
            ranking, {{ uplift.literal(none, 'integer') }} as rival, metric, value, se, low, high, p_value,
            {{ uplift.literal(none, 'text') }} as verdict
        from ({{ found.metrics }}) as metrics
        {%- if is_paired %}
        {%- set pairs %}
            select one.ranking, other.ranking as rival
            from ({{ found.rankings }}) as one
            inner join ({{ found.rankings }}) as other on other.arm = one.arm and other.ranking > one.ranking
        {%- endset %}
        union all
        select ranking, rival, metric, difference, se, low, high, p_value, verdict
        from ({{ uplift.paired_differences_query(pairs, found.variances, found.clusters, found.effects) }}) as paired
        {%- endif %}
    ) as results
    inner join ({{ found.rankings }}) as rankings on rankings.ranking = results.ranking
    left join ({{ found.rankings }}) as rivals on rivals.ranking = results.rival
{% endmacro %}


{% macro ranges_columns() %}
    {{ return(dict(uplift.typed(text='model arm', integer='model_version', timestamp='built_at'), **uplift.range_effects_columns())) }}
{% endmacro %}


{% macro metrics_columns() %}
    {{ return(uplift.typed(
        integer='ranking model_version', text='model arm rival metric verdict', double='value se low high p_value',
        bigint='n_units n_unscored', timestamp='built_at',
    )) }}
{% endmacro %}
