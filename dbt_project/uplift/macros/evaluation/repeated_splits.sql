{# The best linear predictor and the sorted groups of every repeated split, and their medians. #}
{% macro split_medians(plan) %}
    {%- set units %}
        select
            cast(scores.repeat * {{ plan.max_arms }} + arms.number as integer) as ranking,
            arms.arm,
            {{ uplift.side('frame.arm', 'arms.arm', uplift.text(plan.assignments.control)) }} as side,
            scores.uplift as score,
            frame.outcome,
            frame.probability,
            scores.outcome_control,
            scores.outcome_treated,
            frame.uplift_cluster as cluster,
            {{ uplift.weight_in_frame(plan) }} as sampling_weight
        from ({{ uplift.step(plan, 'halves') }}) as scores
        inner join ({{ uplift.numbered_frame(plan) }}) as frame on {{ uplift.same_row(plan, 'frame', 'scores') }}
        {{ uplift.join_treated_arms(plan) }} and arms.arm = scores.arm
    {%- endset %}
    {%- set units = uplift.keep(units) %}
    {%- set rankings = uplift.keep('select ranking, min(arm) as arm, ' ~ uplift.ranking_settings(plan) ~ ' from (' ~ units ~ ') as units group by ranking') %}
    {%- set found = uplift.measure_metrics(plan, uplift.measure_rankings(plan, units, rankings)) %}
    {%- set select %}
        select *, dense_rank() over (order by arm, analysis, term) as estimate
        from (
            select ranking, 'blp' as analysis, term, value, se, low, high, p_value
            from ({{ uplift.best_linear_predictor_query(found.metrics, found.effects) }}) as blp
            union all
            select ranking, 'gates', sorted_group, value, se, low, high, p_value
            from ({{ uplift.sorted_group_effects_query(found.metrics, found.effects) }}) as gates
        ) as results
        inner join ({{ rankings }}) as rankings using (ranking)
    {%- endset %}
    {%- set splits = uplift.keep(select) %}
    select {{ uplift.text(uplift.learner_names(plan)[0]) }} as model, *, {{ uplift.built_at() }} as built_at
    from (select distinct arm, analysis, term, estimate from ({{ splits }}) as splits) as labels
    inner join ({{ uplift.median_of_splits_query(splits) }}) as medians using (estimate)
{% endmacro %}
