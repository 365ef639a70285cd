{# What could be done for each unit, priced. A `basis` is what that takes: the `economics`, the score's `pieces`,
   and either a select of a model's `scores`, or the `score_column` of a brought one, or neither.
   It may have a `rule_sql`, and says whether the experiment `has_one_arm`, which spares grouping by unit. #}

{% macro current_basis(plan) %}
    {% set pieces = uplift.step(plan, 'score_pieces') %}
    {% set basis = {'economics': uplift.past_economics(plan), 'pieces': pieces, 'has_one_arm': uplift.has_one_arm(pieces)} %}
    {{ return(dict(basis, **uplift.deciding_score(plan))) }}
{% endmacro %}


{# The first learner decides or, where nothing is trained, the first brought score. #}
{% macro deciding_score(plan) %}
    {% if not plan.trains %}
        {{ return({'model': plan.scores[0], 'score_column': plan.scores[0]} if plan.scores else {}) }}
    {% endif %}
    {% set model = uplift.learner_names(plan)[0] %}
    {{ return({
        'model': model,
        'scores': uplift.step(plan, 'scores') ~ ' where model = ' ~ uplift.text(model),
        'scores_id_kind': uplift.column(uplift.columns_of(uplift.step_relation(plan, 'scores')), 'unit_id').kind,
    }) }}
{% endmacro %}


{# The experiment's units in one split, or all of them. `uplift_unit` tells one unit's rounds apart. #}
{% macro observed_units(plan, split=none, where='true') %}
    {% set is_clustered = plan.assignments.cluster or plan.assignments.round %}
    {% set select %}
        select
            *,
            {{ uplift.as_text('unit_id') ~ " || '|' || round" if plan.assignments.round else 'unit_id' }} as uplift_unit,
            {{ uplift.as_double('count(*) over (partition by cluster_id)' if is_clustered else 1) }} as uplift_cluster_size,
            false as uplift_is_held_out
        from ({{ uplift.step(plan, 'frame') }}) as frame
        where {{ where }}{{ ' and split = ' ~ uplift.text(split) if split }}
    {% endset %}
    {{ return({'sql': select, 'split': split, 'is_observed': true, 'id_kind': uplift.id_kind(plan, 'frame')}) }}
{% endmacro %}


{# A rule that was chosen on the training units is valued on the holdout. Fixed rules alone need no holdout. #}
{% macro valued_units(plan) %}
    {{ return(uplift.observed_units(plan, 'holdout' if plan.trains or plan.scores else none)) }}
{% endmacro %}


{# Who gets a decision: the audience or, without one, the experiment's units as of their latest round. #}
{% macro decided_units(plan) %}
    {% set select %}
        {%- if plan.audience %}
        select
            *,
            '' as round,
            unit_id as uplift_unit,
            {{ uplift.unit_draw('holdout:', 'unit_id') ~ ' < ' ~ plan.policy.holdout if plan.policy.holdout else 'false' }} as uplift_is_held_out
        from ({{ uplift.step(plan, 'audience') }}) as audience
        {%- else %}
        select *, assigned_at as as_of, unit_id as uplift_unit, false as uplift_is_held_out
        from (
            select *{{ ', row_number() over (partition by unit_id order by assigned_at desc, round) as uplift_age' if plan.assignments.round }}
            from ({{ uplift.step(plan, 'frame') }}) as frame
        ) as frame
        {{ 'where uplift_age = 1' if plan.assignments.round }}
        {%- endif %}
    {% endset %}
    {% set table = 'audience' if plan.audience else 'frame' %}
    {{ return({
        'sql': select,
        'split': 'audience' if plan.audience else none,
        'id_kind': uplift.id_kind(plan, table),
        'is_timeless': not (plan.audience or plan.assignments.at or plan.assignments.round),
    }) }}
{% endmacro %}


{% macro id_kind(plan, step) %}
    {{ return(uplift.column(uplift.columns_of(uplift.step_relation(plan, step)), 'unit_id').kind) }}
{% endmacro %}


{% macro priced_options(plan, basis, units) %}
    {%- set arms = 'select distinct arm from (' ~ basis.pieces ~ ') as pieces' %}
    {{ uplift.priced_options_query(uplift.candidates(plan, basis, units, arms), basis.pieces, uplift.terms(plan, basis.economics)) }}
{% endmacro %}


{# One row per unit and treated arm. Training units carry their out-of-fold score. #}
{% macro candidates(plan, basis, units, arms) %}
    {%- set economics, nothing = basis.economics, uplift.literal(none, 'double') %}
    {%- set is_adjusted = plan.observational and units.is_observed %}
    {%- set is_count = plan.outcome.aggregate and plan.outcome.aggregate.function == 'count' %}
    {%- set score = 'coalesce(scores.out_of_fold_uplift, scores.uplift)' if units.split == 'train' else 'scores.uplift' %}
    {#- Where the scores say all that matters of the units, they are read alone. #}
    {%- set is_alone = units.is_timeless and basis.scores and not basis.rule_sql and not uplift.reads_columns(economics) %}
    {%- set own = 'scores' if is_alone else 'units' %}
    {%- set rows %}
        {%- if is_alone %}
        select *, {{ uplift.literal(none, 'timestamp') }} as as_of, unit_id as uplift_unit, false as uplift_is_held_out from ({{ basis.scores }}) as scores
        {%- else %}
        {{ units.sql }}
        {%- endif %}
    {%- endset %}
    select
        0 as experiment,
        {{ own }}.uplift_unit as unit,
        scores.arm,
        {{ uplift.unit_draw('order:', own ~ '.uplift_unit') if uplift.has_limits(economics) else uplift.as_double(0) }} as draw,
        {{ own }}.uplift_is_eligible as is_eligible,
        {{ own }}.uplift_is_held_out as is_held_out,
        {{ uplift.names_arm(own ~ '.uplift_rule_value', 'scores.arm') }} as is_named,
        {{ own }}.{{ 'assigned_at' if units.is_observed else 'as_of' }} as as_of,
        {%- if basis.scores %}
        {{ uplift.as_double(score) }} as score,
        {{ uplift.as_double('scores.uplift_low') }} as score_low,
        {{ uplift.as_double('scores.uplift_high') }} as score_high,
        {{ uplift.as_double('scores.outcome_control') }} as predicted_control,
        {{ uplift.as_double('scores.outcome_treated') }} as predicted_treated,
        {%- else %}
        {{ uplift.amount(basis.score_column or 0) }} as score,
        {{ nothing }} as score_low,
        {{ nothing }} as score_high,
        {%- for name in ('control', 'treated') %}
        {{ name ~ '.prediction' if is_adjusted else nothing }} as predicted_{{ name }},
        {%- endfor %}
        {%- endif %}
        {{ uplift.amount(economics.value or 1) }} as value,
        {{ uplift.amount(economics.revenue or 0) }} as revenue,
        {{ uplift.cost_by_arm(economics.cost, 'each') }} as fixed_cost,
        {{ uplift.cost_by_arm(economics.cost, 'on_conversion') }} as conversion_cost,
        {{ uplift.cost_by_arm(economics.cost, 'revenue_share') }} as revenue_share,
        {%- if units.is_observed %}
        case units.arm when scores.arm then 1 when {{ uplift.text(plan.assignments.control) }} then -1 else 0 end as side,
        units.outcome,
        {{ uplift.conversions_formula('units.outcome', 'true' if is_count else 'false') }} as conversions,
        units.probability,
        units.fold,
        units.uplift_cluster_size as cluster_size,
        units.cluster_id as cluster
        {%- else %}
        {%- for name in ('side', 'outcome', 'conversions', 'probability', 'cluster_size') %}
        {{ nothing }} as {{ name }},
        {%- endfor %}
        {{ uplift.literal(none, 'text') }} as cluster
        {%- endif %}
    from (
        select *, {{ uplift.rule_value(basis.rule_sql or 'null') }} as uplift_rule_value, ({{ economics.eligible or 'true' }}
        ) as uplift_is_eligible
        from ({{ rows }}) as units
    ) as {{ own }}
    {%- if basis.scores and not is_alone %}
    inner join ({{ basis.scores }}) as scores
        on {{ uplift.same_unit('units.unit_id', units.id_kind, 'scores.unit_id', basis.scores_id_kind) }}
        and scores.split {{ '= ' ~ uplift.text(units.split) if units.split else "<> 'audience'" }}
        {{- ' and scores.round = units.round' if plan.assignments.round and units.split != 'audience' }}
    {%- elif not basis.scores %}
    cross join ({{ arms }}) as scores
    {{- uplift.join_predictions(plan, 'units', 'scores.arm') if is_adjusted }}
    {%- endif %}
{% endmacro %}


{% macro reads_columns(economics) %}
    {% set amounts = [economics.value, economics.revenue, economics.eligible] %}
    {% for cost in economics.cost.values() %}
        {% do amounts.extend(cost.values()) %}
    {% endfor %}
    {{ return(amounts | select('string') | list | length > 0) }}
{% endmacro %}


{# A declared number, or the unit's column of that name. #}
{% macro amount(declared) -%}
    {{ uplift.finite(uplift.number({'sql': 'units.' ~ uplift.quote(declared)})) if declared is string else uplift.literal(declared, 'double') }}
{%- endmacro %}


{% macro cost_by_arm(costs, part) -%}
    {%- set by_default = uplift.amount(costs['*'][part] if '*' in costs else 0) -%}
    {%- for arm, cost in costs.items() if arm != '*' -%}
        {{ 'case lower(scores.arm)' if loop.first }} when lower({{ uplift.text(arm) }}) then {{ uplift.amount(cost[part]) }}
        {{- ' else ' ~ by_default ~ ' end' if loop.last }}
    {%- else -%}
        {{ by_default }}
    {%- endfor -%}
{%- endmacro %}


{% macro terms(plan, economics) %}
    select
        0 as experiment,
        {{ economics.lower_is_better | lower }} as lower_is_better,
        {{ (economics.value is not none) | lower }} as has_value,
        {{ economics.significant_only | lower }} as significant_only,
        {%- for name in ('budget', 'max_count', 'max_share', 'min_return') %}
        {{ uplift.literal(economics[name], 'double') }} as {{ name }},
        {%- endfor %}
        {{ uplift.unit_count(uplift.decided_units(plan)) }} as audience_units
{% endmacro %}


{% macro unit_count(units) -%}
    (select {{ uplift.as_double('count(*)') }} from ({{ units.sql }}) as units where not uplift_is_held_out)
{%- endmacro %}
