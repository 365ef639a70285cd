{# What could be done for each unit, priced. A `basis` is what that takes: the `economics`, the score's `pieces`,
   and either a select of a model's `scores`, or the `score_column` of a user-supplied one, or neither.
   It may have a `rule_sql` and a condition that takes a `sample` of the ids,
   and says whether the experiment `has_one_arm`, which spares grouping by unit.
   `further` has the `pieces` and `scores` of each further outcome that is learned. #}

{% macro current_basis(plan) %}
    {% set basis = {'economics': uplift.economics(plan), 'pieces': uplift.step(plan, 'score_pieces'), 'has_one_arm': uplift.treated_arms(plan) | length == 1} %}
    {% do basis.update(further=uplift.further_bases(plan)) %}
    {% if not plan.trains %}
        {{ return(dict(basis, model=plan.scores[0], score_column=plan.scores[0]) if plan.scores else basis) }}
    {% endif %}
    {% set step = 'audience_scores' if plan.audience and not plan.assignments.dose else uplift.scored_step(plan) %}
    {#- A dose that such units never got has no score. #}
    {% set scores = uplift.dose_scores(plan, 'case when grid.is_supported then grid.effect end') if plan.assignments.dose else uplift.step(plan, step) %}
    {% set model = uplift.deciding_model(plan) %}
    {{ return(dict(
        basis, model=model, scores_id_kind=uplift.id_kind(plan, step),
        scores='select * from (' ~ scores ~ ') as scores where model = ' ~ uplift.text(model) ~ ' and split ' ~ uplift.decided_split(plan),
    )) }}
{% endmacro %}


{# The first learner decides or, where nothing is trained, the first user-supplied score. #}
{% macro deciding_model(plan) %}
    {{ return((uplift.learner_names(plan) + plan.scores) | first | default(none)) }}
{% endmacro %}


{% macro economics(plan) %}
    {{ return(dict(plan.economics, guardrails=uplift.guardrails(plan),
        cost=uplift.dose_costs(plan.economics.cost, uplift.grid_doses(plan)) if plan.assignments.dose else plan.economics.cost)) }}
{% endmacro %}


{% macro control_arm(plan) %}
    {{ return(uplift.grid_doses(plan) | map(attribute='arm') | first | default('0') if plan.assignments.dose else plan.assignments.control) }}
{% endmacro %}


{# The condition on `split` that gives the final model's scores of the units to decide for. #}
{% macro decided_split(plan) %}
    {{ return("= 'audience'" if plan.audience else "= 'final'" if uplift.is_cross_fitted(plan) else "<> 'audience'") }}
{% endmacro %}


{# The basis for the experiment's own units, whose scores are the evidence's.
   Where hardly any of them was eligible in its day, all of them speak for those who are now. #}
{% macro measured_basis(plan, basis) %}
    {% set economics = dict(uplift.economics(plan), significant_only=false) %}
    {% if economics.eligible and uplift.is_building() %}
        {% set enough = 10 * plan.min_training_units %}
        {% set eligible = 'select 1 as found from (' ~ uplift.step(plan, 'frame') ~ ') as frame where (' ~ economics.eligible ~ '\n) limit ' ~ enough %}
        {% do economics.update({} if uplift.fetch_once(eligible) | length == enough else {'eligible': none}) %}
    {% endif %}
    {{ return(dict(
        basis, economics=economics, is_measured=true, scores_id_kind=uplift.id_kind(plan, 'frame'),
        cluster='evidence.cluster' if uplift.is_clustered(plan) else uplift.literal(none, 'bigint'),
    )) }}
{% endmacro %}


{# The same within the evaluation, which knows nothing of the audience. #}
{% macro evaluated_basis(plan) %}
    {{ return(uplift.measured_basis(plan, {'pieces': uplift.step(plan, 'score_pieces'), 'further': uplift.further_bases(plan)})) }}
{% endmacro %}


{% macro measured_scores(plan, cluster) %}
    {%- set arms = uplift.step(plan, 'arms') %}
    select
        unit_id, round, arm, score as uplift, sampling_weight, outcome_treated, side, weight, effect, outcome, is_out_of_sample,
        {{ uplift.literal(none, 'double') }} as uplift_low,
        {{ uplift.literal(none, 'double') }} as uplift_high,
        {{ cluster }} as cluster
    from ({{ uplift.doubly_robust_scores_query(uplift.capped_evidence(plan, arms), arms) }}) as evidence
{% endmacro %}


{# Tells one unit's rounds apart. #}
{% macro unit_key(plan, prefix='') -%}
    {{ uplift.as_text(prefix ~ 'unit_id') ~ " || '|' || " ~ prefix ~ 'round' if plan.assignments.round else prefix ~ 'unit_id' }}
{%- endmacro %}


{# The experiment's units. #}
{% macro measured_units(plan) %}
    {% set select %}
        select
            *,
            assigned_at as as_of,
            {{ uplift.unit_key(plan) }} as uplift_unit,
            false as uplift_is_held_out
        from ({{ uplift.step(plan, 'frame') }}) as frame
    {% endset %}
    {{ return({'sql': select, 'id_kind': uplift.id_kind(plan, 'frame'), 'is_timeless': not plan.assignments.round}) }}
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
        'is_audience': plan.audience is not none,
        'id_kind': uplift.id_kind(plan, table),
        'is_timeless': not (plan.audience or plan.assignments.at or plan.assignments.round),
    }) }}
{% endmacro %}


{% macro id_kind(plan, step) %}
    {{ return(uplift.column(uplift.columns_of(uplift.step_relation(plan, step)), 'unit_id').kind) }}
{% endmacro %}


{% macro priced_options(plan, basis, units) %}
    {%- set arms = 'select distinct arm from (' ~ basis.pieces ~ ') as pieces' %}
    {{ uplift.priced_options_query(uplift.candidates(plan, basis, units, arms), basis.pieces, uplift.terms(basis.economics)) }}
{% endmacro %}


{# One row per unit and treated arm. #}
{% macro candidates(plan, basis, units, arms) %}
    {%- set economics, nothing = basis.economics, uplift.literal(none, 'double') %}
    {%- set scores = uplift.measured_scores(plan, basis.cluster) if basis.is_measured else basis.scores %}
    {%- set is_count = plan.outcome.is_censored or (plan.outcome.aggregate and plan.outcome.aggregate.function == 'count') %}
    {%- set is_alone = uplift.is_read_alone(basis, units) %}
    {%- set own = 'scores' if is_alone else 'units' %}
    {%- set rows %}
        {%- if is_alone %}
        select *, {{ uplift.literal(none, 'timestamp') }} as as_of, unit_id as uplift_unit, false as uplift_is_held_out from ({{ scores }}) as scores
        {%- else %}
        {{ units.sql }}
        {%- endif %}
    {%- endset %}
    select
        0 as experiment,
        {{ own }}.uplift_unit as unit,
        scores.arm,
        {{ own }}.uplift_draw as draw,
        {{ own }}.uplift_is_eligible as is_eligible,
        {{ own }}.uplift_is_held_out as is_held_out,
        {{ uplift.names_arm(own ~ '.uplift_rule_value', 'scores.arm') }} as is_named,
        {{ own }}.as_of,
        {{ uplift.as_double('scores.uplift') if scores else uplift.amount(basis.score_column or 0) }} as score,
        {%- for name, column in {'score_low': 'uplift_low', 'score_high': 'uplift_high', 'predicted_treated': 'outcome_treated'}.items() %}
        {{ uplift.as_double('scores.' ~ column) if scores else nothing }} as {{ name }},
        {%- endfor %}
        {{ uplift.amount(economics.value or 1) }} as value,
        {{ uplift.amount(economics.revenue or 0) }} as revenue,
        {{ uplift.cost_by_arm(economics.cost, 'each') }} as fixed_cost,
        {{ uplift.cost_by_arm(economics.cost, 'on_conversion') }} as conversion_cost,
        {{ uplift.cost_by_arm(economics.cost, 'revenue_share') }} as revenue_share,
        {{ uplift.further_amounts(basis) }},
        {{ 'scores.sampling_weight' if basis.is_measured else uplift.as_double(1) }} as sampling_weight,
        {%- if basis.is_measured %}
        scores.side,
        scores.weight,
        scores.effect,
        case when scores.side = 1 then scores.weight else 0 end as treated_weight,
        scores.outcome,
        {{ uplift.conversions_formula('scores.outcome', 'true' if is_count else 'false') }} as conversions,
        scores.is_out_of_sample,
        scores.cluster
        {%- else %}
        {%- for name in ('effect', 'treated_weight', 'outcome', 'conversions') %}
        {{ nothing }} as {{ name }},
        {%- endfor %}
        true as is_out_of_sample,
        {{ uplift.literal(none, 'bigint') }} as cluster
        {%- endif %}
    from (
        select *, {{ uplift.rule_value(basis.rule_sql or 'null') }} as uplift_rule_value, ({{ economics.eligible or 'true' }}
        ) as uplift_is_eligible,
            {{ uplift.unit_draw('order:', 'uplift_unit') if (uplift.has_limits(economics) or basis.is_drawn) and not basis.is_measured else uplift.as_double(0) }} as uplift_draw
        from ({{ rows }}) as units
        where {{ basis.sample or 'true' }}
    ) as {{ own }}
    {%- if scores and not is_alone %}
    inner join (select * from ({{ scores }}) as scores where {{ basis.sample or 'true' }}) as scores
        on {{ uplift.same_unit('units.unit_id', units.id_kind, 'scores.unit_id', basis.scores_id_kind) }}
        {{- ' and scores.round = units.round' if plan.assignments.round and not units.is_audience }}
    {%- elif not scores %}
    cross join ({{ arms }}) as scores
    {%- endif %}
    {%- for further in basis.further %}{% if further.value or further.kind == 'received' %}
    left join ({{ uplift.further_options(plan, basis, units, further) }}) as further_{{ loop.index }}
        on further_{{ loop.index }}.unit = {{ own }}.uplift_unit and further_{{ loop.index }}.arm = scores.arm
    {%- endif %}{% endfor %}
{% endmacro %}


{# Whether the scores say all that matters of the units. #}
{% macro is_read_alone(basis, units) %}
    {{ return(units.is_timeless and (basis.scores or basis.is_measured) and not basis.rule_sql and not uplift.reads_columns(basis.economics)) }}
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
    {%- set by_default = uplift.amount((costs['*'][part] or 0) if '*' in costs else 0) -%}
    {%- for arm, cost in costs.items() if arm != '*' -%}
        {{ 'case lower(scores.arm)' if loop.first }} when lower({{ uplift.text(arm) }}) then {{ uplift.amount(cost[part] or 0) }}
        {{- ' else ' ~ by_default ~ ' end' if loop.last }}
    {%- else -%}
        {{ by_default }}
    {%- endfor -%}
{%- endmacro %}


{% macro terms(economics, audience_units='null') %}
    select
        0 as experiment,
        {{ economics.lower_is_better | lower }} as lower_is_better,
        {{ (economics.value is not none) | lower }} as has_value,
        {{ economics.significant_only | lower }} as significant_only,
        {%- for name in ('budget', 'max_count', 'max_share', 'min_return') %}
        {{ uplift.literal(economics[name], 'double') }} as {{ name }},
        {%- endfor %}
        {{ uplift.as_double(audience_units) }} as audience_units
{% endmacro %}


{% macro unit_count(units) -%}
    (select count(*) from ({{ units.sql }}) as units where not uplift_is_held_out)
{%- endmacro %}
