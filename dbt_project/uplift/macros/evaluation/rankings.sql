{# A ranking is one model's scores for one treated arm: trained models on the holdout, brought scores on all units. #}

{% macro judged(plan) %}
    {%- set control, learners = uplift.text(plan.assignments.control), uplift.learner_names(plan) %}
    {%- set models = [] %}
    {%- for name in learners + plan.scores %}
        {%- do models.append({'model': name, 'first_ranking': loop.index0 * plan.max_arms}) %}
    {%- endfor %}
    {%- set shared %}
        arms.arm,
        frame.unit_id,
        frame.round,
        {{ uplift.side('frame.arm', 'arms.arm', control) }} as side,
        frame.outcome,
        frame.probability,
        frame.uplift_cluster as cluster,
    {%- endset %}
    with arms as ({{ uplift.treated_arms(plan) }})
    {%- if plan.covariate %}, lines as ({{ uplift.covariate_lines(plan) }}){% endif %}

    {#- The first model's rows hold the predicted outcomes already, which spares them a join. #}
    {%- for scores in ['deciding', 'scores'][:learners | length] %}
    {{ 'union all' if not loop.first }}
    select
        models.first_ranking + arms.number as ranking,
        {{ scores }}.model,
        {{ shared }}
        {{ uplift.finite(uplift.as_double(scores ~ '.uplift')) }} as score,
        {{ uplift.as_double('deciding.outcome_control') }} as outcome_control,
        {{ uplift.as_double('deciding.outcome_treated') }} as outcome_treated,
        {{ scores }}.model_version
    from ({{ uplift.deciding_holdout(plan) }}) as deciding
    inner join ({{ uplift.numbered_frame(plan) }}) as frame on {{ uplift.same_row(plan, 'frame', 'deciding') }} and frame.split = 'holdout'
    {%- if not loop.first %}
    inner join ({{ uplift.step(plan, 'scores') }} where split = 'holdout' and model <> {{ uplift.text(learners[0]) }}) as scores
        on {{ uplift.same_row(plan, 'scores', 'deciding') }} and scores.arm = deciding.arm
    {%- endif %}
    inner join arms on arms.arm = deciding.arm
    inner join ({{ uplift.literal_rows(models, {'model': 'text', 'first_ranking': 'integer'}) }}) as models
        on models.model = {{ scores }}.model
    {%- endfor %}

    {%- for model in models[learners | length:] %}
    {{ 'union all' if learners or not loop.first }}
    select
        {{ model.first_ranking }} + arms.number as ranking,
        {{ uplift.text(model.model) }} as model,
        {{ shared }}
        {{ uplift.finite(uplift.number({'sql': 'frame.' ~ uplift.quote(model.model)})) }} as score,
        {%- for name in ('control', 'treated') %}
        {%- set on_line = uplift.on_line(plan, name ~ '_line.') if plan.covariate else uplift.literal(none, 'double') %}
        {{ name ~ '.prediction' if plan.observational else on_line }} as outcome_{{ name }},
        {%- endfor %}
        {{ uplift.literal(none, 'integer') }} as model_version
    from ({{ uplift.numbered_frame(plan) }}) as frame
    cross join arms
    {{- uplift.join_predictions(plan, 'frame', 'arms.arm') if plan.observational }}
    {%- if plan.covariate %}
    left join lines as treated_line on treated_line.arm = arms.arm
    left join lines as control_line on control_line.arm = {{ control }}
    {%- endif %}
    {%- endfor %}
{% endmacro %}


{% macro blocks(plan) %}
    with rankings as (
        select
            ranking,
            min(model) as model,
            min(arm) as arm,
            min(model_version) as model_version,
            count(*) - count(score) as n_unscored,
            {{ uplift.ranking_settings(plan) }}
        from ({{ uplift.step(plan, 'judged') }}) as judged
        group by ranking
    ),
    {{ uplift.blocks_stage(uplift.scored_units(plan)) }}

    select * from rankings inner join blocks using (ranking)
{% endmacro %}


{% macro effects(plan) %}
    with {{ uplift.stored_blocks(plan) }},
    {{ uplift.effects_stage(plan, uplift.scored_units(plan)) }}

    select rankings.model, rankings.arm, rankings.model_version, {{ uplift.built_at() }} as built_at, effects.*
    from effects
    inner join rankings on rankings.ranking = effects.ranking
{% endmacro %}


{# Metrics and their paired differences share a table, since both come from the same pass over the units. #}
{% macro metrics(plan) %}
    {%- set is_paired = (uplift.learner_names(plan) + plan.scores) | length > 1 %}
    with {{ uplift.stored_blocks(plan) }},
    effects as ({{ uplift.step(plan, 'effects') }}),
    {{ uplift.metrics_stage(plan, uplift.scored_units(plan), is_paired) }},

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


{% macro scored_units(plan) %}
    {{ return(uplift.step(plan, 'judged') ~ ' where score is not null') }}
{% endmacro %}


{# Gives `blocks`, `rankings` and `totals`. #}
{% macro stored_blocks(plan) %}
    blocks as ({{ uplift.step(plan, 'blocks') }}),
    rankings as (select distinct ranking, model, arm, model_version, n_unscored, origin, is_observational from blocks),
    {{ uplift.totals_stage() }}
{% endmacro %}
