{#
    The evidence table. An adapter for each design gives the *contrasts*: a row for each unit and treated arm that it
    could have got, with its side, outcome, probability and predictions, and the first learner's score.
    Nothing downstream knows the design.
#}

{% macro evidence(plan) %}
    {%- set learners, models = uplift.learner_names(plan), [] %}
    {%- for name in learners + plan.scores or [none] %}
        {%- do models.append({'model': name, 'first_ranking': loop.index0 * plan.max_arms}) %}
    {%- endfor %}
    {%- set scores, learned = uplift.contrast_scores(plan) if learners, [] %}
    {%- set contrasts = uplift.dose_contrasts(plan) if plan.assignments.dose
        else uplift.scored_contrasts(plan) if uplift.scores_hold_the_evidence(plan) else uplift.arm_contrasts(plan) %}
    {%- for model in models[:learners | length] %}
        {%- set rows %}
        {{ uplift.evidence_rows(contrasts, model, loop.first, 'contrasts' if loop.first else 'scores') }}
        {%- if not loop.first %}
        inner join ({{ scores }} and split = 'holdout' and model = {{ uplift.text(model.model) }}) as scores
            on {{ uplift.same_scored_row(plan, 'contrasts', 'scores') }} and scores.arm = contrasts.arm
        where contrasts.is_ranked and contrasts.split = 'holdout'
        {%- endif %}
        {% endset %}
        {%- do learned.append(rows) %}
    {%- endfor %}

    {%- if learners and uplift.is_cross_fitted(plan) %}
    {%- set both %}
        select learned.*, {{ uplift.as_double('scores.uplift') }} as final_score
        from ({{ learned | join('union all') }}) as learned
        inner join ({{ scores }} and split = 'final') as scores
            on {{ uplift.same_scored_row(plan, 'learned', 'scores') }} and scores.arm = learned.arm and scores.model = learned.model
    {%- endset %}
    select * from ({{ uplift.ranked_within_folds_query(uplift.keep(both)) }}) as ranked
    {%- else %}
    {{ learned | join('union all') }}
    {%- endif %}

    {%- for model in models[learners | length:] %}
    {{ 'union all' if learners or not loop.first }}
    {{ uplift.evidence_rows(contrasts, model, loop.first and not learners) }}
    {{ 'where contrasts.is_ranked' if learners or not loop.first }}
    {%- endfor %}
{% endmacro %}


{# One model's rows. `scores` names the table with a learner's score; without it, the score is a column of the frame. #}
{% macro evidence_rows(contrasts, model, is_deciding, scores=none) %}
    {%- set is_out_of_sample = "coalesce(" ~ scores ~ ".split = 'holdout', false)" if scores else 'true' %}
    {%- set columns = {
        'ranking': 'cast(' ~ model.first_ranking ~ ' + contrasts.number as integer)',
        'model': uplift.literal(model.model, 'text'),
        'model_version': scores ~ '.model_version' if scores else uplift.literal(none, 'integer'),
        'score': uplift.finite(uplift.as_double(scores ~ '.uplift')) if scores
            else 'contrasts.given_' ~ model.first_ranking if model.model else uplift.as_double(0),
        'outcome_control': uplift.as_double('contrasts.' ~ ('outcome' if scores else 'plain') ~ '_control'),
        'outcome_treated': uplift.as_double('contrasts.' ~ ('outcome' if scores else 'plain') ~ '_treated'),
        'is_deciding': 'contrasts.is_deciding' if is_deciding else 'false',
        'is_ranked': 'contrasts.is_ranked and ' ~ is_out_of_sample if model.model else 'false',
        'is_out_of_sample': is_out_of_sample,
        'instability': uplift.as_double(0),
    } %}
    select
        {%- for name in uplift.ranked_within_folds_columns() %}
        {{ columns.get(name, 'contrasts.' ~ name) }} as {{ name }}{{ ',' if not loop.last }}
        {%- endfor %}
    from ({{ contrasts }}) as contrasts
{% endmacro %}


{# Randomised and observational arms. `plain` predictions need no learner: the covariate's line, or the adjustment's. #}
{% macro arm_contrasts(plan) %}
    {%- set control = uplift.text(plan.assignments.control) %}
    {%- set has_lines = (plan.covariate or plan.trains) and not plan.observational %}
    {%- if has_lines %}
    with lines as ({{ uplift.covariate_lines(plan) }})
    {%- endif %}
    select
        {{ uplift.contrast_columns(plan) }},
        arms.arm,
        arms.number,
        true as is_deciding,
        true as is_ranked,
        {{ uplift.side('frame.arm', 'arms.arm', control) }} as side,
        frame.outcome,
        frame.probability
        {%- for name in ('control', 'treated') %}
        {%- set plain = name ~ '.prediction' if plan.observational else uplift.on_line(plan, name ~ '.') if has_lines else 'null' %},
        {{ uplift.as_double(plain if plan.observational or plan.covariate else 'null') }} as plain_{{ name }}
        {%- if plan.trains %},
        {{ plain if plan.observational else 'coalesce(scores.outcome_' ~ name ~ ', ' ~ plain ~ ')' }} as outcome_{{ name }}
        {%- endif %}
        {%- endfor %}
        {{- ', scores.uplift, scores.split, scores.model_version' if plan.trains }}
    from ({{ uplift.numbered_frame(plan) }}) as frame
    {{ uplift.join_treated_arms(plan) }}
    {%- if plan.observational %}
    {{ uplift.join_predictions(plan, 'frame', 'arms.arm') }}
    {%- elif has_lines %}
    left join lines as treated on treated.arm = arms.arm
    left join lines as control on control.arm = {{ control }}
    {%- endif %}
    {%- if plan.trains %}
    {#- What a model says of its own training units is no evidence. #}
    left join ({{ uplift.deciding_rows(plan, 'scores') }} and split = 'holdout') as scores
        on {{ uplift.same_scored_row(plan, 'frame', 'scores') }} and scores.arm = arms.arm
    {%- endif %}
{% endmacro %}


{# Scores from Python come with each unit's arm, outcome and probability. Where no more is needed and the units are
   many, the evidence is a view of them. #}
{% macro scores_hold_the_evidence(plan) %}
    {% set needs_more = plan.observational or plan.covariate or plan.scores or plan.further_outcome or uplift.is_clustered(plan) or uplift.has_arm_sets(plan) %}
    {{ return(plan.trains and plan.scoring == 'python' and not (needs_more or plan.assignments.dose or uplift.is_cross_fitted(plan))
        and uplift.is_building() and uplift.is_large(plan, uplift.count_rows(uplift.deciding_rows(plan, 'scores')))) }}
{% endmacro %}


{# `arm_contrasts` for that case. A training unit is predicted by its arm's mean. #}
{% macro scored_contrasts(plan) %}
    {%- do uplift.as_view() %}
    {%- set scores, control = uplift.deciding_rows(plan, 'scores'), uplift.text(plan.assignments.control) %}
    {%- set arms %}
        select
            arm,
            row_number() over (order by arm) as number,
            avg(case when arm_received = {{ control }} then outcome end) as control_mean,
            avg(case when arm_received = arm then outcome end) as treated_mean
        from ({{ scores }}) as scores
        group by arm
    {%- endset %}
    select
        unit_id, round, {{ uplift.literal(none, 'integer') }} as fold, unit_id as cluster, scores.arm, arms.number,
        true as is_deciding, true as is_ranked, {{ uplift.side('arm_received', 'scores.arm', control) }} as side, outcome, probability, split,
        {{ uplift.as_double(1) }} as sampling_weight,
        {%- for name in ('control', 'treated') %}
        coalesce(case when split = 'holdout' then outcome_{{ name }} end, {{ name }}_mean) as outcome_{{ name }},
        {%- endfor %}
        case when split = 'holdout' then uplift end as uplift,
        case when split = 'holdout' then model_version end as model_version
    from ({{ scores }}) as scores
    inner join ({{ uplift.constant(arms, uplift.typed(text='arm', integer='number', double='control_mean treated_mean')) }}) as arms
        on arms.arm = scores.arm
{% endmacro %}


{# What every adapter takes from the numbered `frame`, user-supplied scores included. #}
{% macro contrast_columns(plan) -%}
    frame.unit_id, frame.round, frame.fold, frame.uplift_cluster as cluster, {{ uplift.weight_in_frame(plan) }} as sampling_weight
    {%- for name in plan.scores %},
    {{ uplift.finite(uplift.number({'sql': 'frame.' ~ uplift.quote(name)})) }}
        as given_{{ (uplift.learner_names(plan) | length + loop.index0) * plan.max_arms }}
    {%- endfor %}
{%- endmacro %}


{% macro weight_in_frame(plan) -%}
    {{ 'frame.uplift_sampling_weight' if plan.assignments.weight else uplift.as_double(1) }}
{%- endmacro %}


{# Every learner's score for each contrast. The select ends in a condition. #}
{% macro contrast_scores(plan) %}
    select * from ({{ uplift.dose_contrast_scores(plan) if plan.assignments.dose else uplift.step(plan, 'scores') }}) as scores where true
{% endmacro %}


{# The first learner's rows of a step, one for each of the experiment's units. #}
{% macro deciding_rows(plan, step) %}
    {{ uplift.step(plan, step) }} where split in ('train', 'holdout') and model = {{ uplift.text(uplift.learner_names(plan)[0]) }}
{% endmacro %}


{# Whether each unit was scored both by its fold's model and by the final one. #}
{% macro is_cross_fitted(plan) %}
    {% set scores = uplift.step(plan, uplift.scored_step(plan)) if plan.trains %}
    {{ return(plan.trains and uplift.fetch_once('select 1 as found from (' ~ scores ~ ") as scores where split = 'final' limit 1") | length > 0) }}
{% endmacro %}


{% macro scored_step(plan) %}
    {{ return('dose_grid' if plan.assignments.dose else 'scores') }}
{% endmacro %}


{# A dose grid's ids are text where those of the frame and of the audience differ in type. #}
{% macro same_scored_row(plan, units, scores, step='frame') -%}
    {{ uplift.same_unit(units ~ '.unit_id', uplift.id_kind(plan, step), scores ~ '.unit_id', uplift.id_kind(plan, uplift.scored_step(plan))) }}
        {{- ' and ' ~ units ~ '.round = ' ~ scores ~ '.round' if plan.assignments.round }}
{%- endmacro %}


{# The rows that effects and policies read. #}
{% macro deciding_evidence(plan) %}
    {{ return(uplift.step(plan, 'evidence') ~ ' where is_deciding') }}
{% endmacro %}
