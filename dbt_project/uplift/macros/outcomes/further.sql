{# A further outcome goes through the outcome's own macros, with a plan in which it takes the outcome's place. #}

{% macro of_outcome(plan, further) %}
    {% set economics = dict(plan.economics, value=1, revenue=none, cost={}, lower_is_better=false, significant_only=false, limits=[], guardrails=[],
        budget=none, max_count=none, max_share=none, min_return=none) %}
    {{ return(dict(
        plan, further_outcome=further, outcome=further.source or plan.outcome, trains=plan.trains and further.is_learned, learners=[further.model],
        scores=[], covariate=none, economics=economics, policy=dict(plan.policy, rules={}),
    )) }}
{% endmacro %}


{# Under such a plan, these steps and parts are the further outcome's. A unit that lacks it is in no arm. #}
{% macro further_step(plan, name) %}
    {%- set column, own = plan.further_outcome.column, dict(plan, further_outcome=none) %}
    {%- if name == 'frame' %}
    select
        unit_id, round, case when {{ column }} is not null then arm end as arm, coalesce({{ column }}, 0) as outcome, split, fold, probability, cluster_id, assigned_at
        {{- ', uplift_arm_set' if uplift.has_arm_sets(plan) }}{{ ', uplift_sampling_weight' if plan.assignments.weight }}
        {%- for name in plan.columns %}, {{ uplift.quote(name) }}{% endfor %}
    from ({{ uplift.step(own, name) }}) as frame
    {%- else %}
    select *
    from (
        select {{ uplift.ranked_within_folds_columns() | join(', ') if name == 'evidence' else '*' }}
        from ({{ uplift.step(own, 'outcome_' ~ name.removeprefix('score_')) }}) as all_outcomes
        where outcome_name = {{ uplift.text(plan.further_outcome.name) }}
    ) as one_outcome
    {%- endif %}
{% endmacro %}


{# The declarations of the outcome and of the other outcomes. #}
{% macro measured_outcomes(plan) %}
    {{ return([plan.outcome] + plan.further | selectattr('kind', 'eq', 'other') | map(attribute='source') | list) }}
{% endmacro %}


{# A union of what a macro gives for each of these further outcomes, under its `outcome_name`. #}
{% macro for_each_outcome(plan, outcomes, macro_name) %}
    {%- for further in outcomes %}
    {{ 'union all' if not loop.first }}
    select {{ uplift.literal(further.name, 'text') }} as outcome_name, one_outcome.* from ({{ uplift[macro_name](uplift.of_outcome(plan, further)) }}) as one_outcome
    {%- endfor %}
{% endmacro %}


{% macro outcome_evidence(plan) %}
    {{ uplift.for_each_outcome(plan, plan.further, 'evidence') }}
{% endmacro %}


{% macro add_further_outcomes(plan) %}
    {% do uplift.add_part('outcome_arms', uplift.for_each_outcome(plan, plan.further, 'arms')) if plan.further %}
    {% do uplift.add_part('outcome_pieces', uplift.for_each_outcome(plan, plan.further | selectattr('is_learned') | list, 'score_pieces')) if 'outcome_pieces' in plan.parts %}
    {% do uplift.add_outcome_effects(plan) %}
{% endmacro %}


{% macro outcome_arms_columns() %}
    {{ return(dict(uplift.arms_columns(), outcome_name='text')) }}
{% endmacro %}


{% macro outcome_pieces_columns() %}
    {{ return(dict(uplift.score_pieces_columns(), outcome_name='text')) }}
{% endmacro %}


{# One that decisions weigh must be known, and one that is only reported can wait. #}
{% macro further_checks(plan) %}
    {% set results = [] %}
    {% for further in plan.further if further.kind == 'other' %}
        {% set own = uplift.of_outcome(plan, further) %}
        {% for result in uplift.outcome_checks(own) if result.check_name != 'observed_until' or not plan.outcome.at %}
            {% set is_scarce = result.check_name == 'training_units' and result.status == 'warn'
                and uplift.count_rows(uplift.assignments(plan) ~ ' and outcome is not null and ' ~ further.column ~ ' is null limit 1') %}
            {% set status = ('pending' if further.source.at else 'fail') if is_scarce else 'warn' if result.status == 'pending' and not further.is_learned else result.status %}
            {% set is_shared = result.check_name in ('outcome_observed', 'outcome_varies', 'training_units', 'extreme_outcomes') %}
            {% do results.append(dict(result, check_name='other_' ~ result.check_name if is_shared else result.check_name, status=status,
                detail='"' ~ further.name ~ '": ' ~ result.detail)) if is_scarce or result.check_name != 'training_units' %}
        {% endfor %}
    {% endfor %}
    {% set odd = uplift.count_rows(uplift.assignments(plan) ~ ' and uplift_received not in (0, 1)') if plan.assignments.received %}
    {{ return(results + ([uplift.result('valid_delivery', 'fail', '"' ~ plan.assignments.received ~ '" is neither yes nor no for ' ~ uplift.counted(odd)
        ~ '. Write 1 where the treatment reached the unit, and 0 or nothing where it did not.', odd)] if odd else [])) }}
{% endmacro %}
