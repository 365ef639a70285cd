{# What each policy earns on the audience, and how sure the evidence makes that. #}

{% macro tree_sample(plan) %}
    {% set basis, listed = uplift.bound_to_eligible(plan, uplift.current_basis(plan)) %}
    {% set frame = uplift.step(plan, 'frame') %}
    {% set size = '(select count(*) from (' ~ frame ~ ') as frame)' %}
    {#- One fold is picked first, so that a large frame is not hashed whole. #}
    {% set is_small = size ~ ' <= ' ~ [plan.max_cross_fitted, 150000] | max %}
    {% set is_sampled = '(fold = 0 or ' ~ is_small ~ ') and ' ~ uplift.unit_draw('tree:', 'unit_id') ~ ' * ' ~ size
        ~ ' < case when ' ~ is_small ~ ' then 30000 else 150000 end' %}
    {% set has_limits = uplift.has_limits(plan.economics) %}
    {{ uplift.options_and_limits(plan, basis, listed) ~ ',' if has_limits else 'with' }}

    sampled as ({{ uplift.measured_units(plan, is_sampled).sql }})
    {% set units = dict(uplift.measured_units(plan), sql='select * from sampled', is_timeless=false) %}
    select
        measured.unit as uplift_unit,
        measured.arm as uplift_arm,
        measured.gain as uplift_gain,
        measured.cost as uplift_cost,
        {{ 'sampled.fold' if uplift.is_cross_fitted(plan) else uplift.literal(none, 'integer') }} as uplift_fold
        {%- for name in ('budget', 'max_count') %},
        {%- if has_limits %}
        (select max({{ name }}) from declared_limits)
            / (select nullif({{ uplift.as_double('count(*)') }}, 0) / count(distinct option) from options where is_eligible)
        {%- else %}
        {{ uplift.literal(none, 'double') }}
        {%- endif %} as uplift_{{ name }}
        {%- endfor %}
        {%- for name in plan.features %},
        sampled.{{ uplift.quote(name) }}
        {%- endfor %}
    from ({{ uplift.priced_options(plan, uplift.measured_basis(plan, basis), units) }}) as measured
    inner join sampled on sampled.uplift_unit = measured.unit
    where measured.is_eligible and measured.is_scored
{% endmacro %}


{% macro policy(plan) %}
    {% set basis, units = uplift.bound_to_eligible(plan, uplift.current_basis(plan)) %}
    {% set measured_basis = dict(uplift.measured_basis(plan, basis), cluster=uplift.paired_cluster(plan)) %}
    {% set policies = uplift.named_policies(plan, basis) %}
    {% set columns = {'experiment': 'integer', 'source': 'bigint', 'policy': 'text', 'kind': 'text', 'rule_sql': 'text'} %}
    {{ uplift.options_and_limits(plan, basis, units) }},

    measured as {{ uplift.not_materialized() if not uplift.is_cross_fitted(plan) }} (
        {{ uplift.priced_options(plan, measured_basis, uplift.measured_units(plan)) }}
    ),

    policies as ({{ uplift.literal_rows(policies, columns) }}),

    picks as (
        select *, 0 as source, 1 as stands_for from options where false
        {%- for one in policies %}
        union all
        select *, {{ one.source }} as source, {{ one.one_in or 1 }} as stands_for
        from (
            {%- if one.rule_sql %}
            {%- set named = dict(basis, rule_sql=one.rule_sql, one_in=one.one_in) %}
            select * from ({{ uplift.priced_options(plan, named, units) }}) as options where is_named
            {%- else %}
            {{ uplift.picked_options(one, basis, 'select * from options', 'select * from limits') }}
            {%- endif %}
        ) as picks
        {%- endfor %}
    ),

    wanted as (
        select *, 0 as source, 1 as stands_for from measured where false
        {%- for one in policies %}
        union all
        select *, {{ one.source }} as source, 1 as stands_for
        from (
            {%- if one.rule_sql %}
            {%- set named = dict(measured_basis, rule_sql=one.held_out_sql or one.rule_sql, one_in=one.one_in) %}
            select * from ({{ uplift.priced_options(plan, named, uplift.measured_units(plan)) }}) as options where is_named
            {%- elif uplift.has_limits(plan.economics) %}
            {#- Under a limit, a unit may get any arm that gains. #}
            select * from measured where gain > 0
            {%- else %}
            {{ uplift.picked_options(one, measured_basis, 'select * from measured', none) }}
            {%- endif %}
        ) as wanted
        {{ 'where is_out_of_sample' if one.kind != 'rule' }}
        {%- endfor %}
    ),

    valued as (
        {{ uplift.policy_values_query(
            'select * from options', 'select * from picks', 'select * from measured', 'select * from wanted',
            basis.pieces, 'select * from policies', 'select * from limits', uplift.standards(plan),
        ) }}
    )

    select
        {{ uplift.all_but('robustness_value', uplift.policy_values_columns(), 'valued') }},
        {{ 'valued.robustness_value' if plan.observational else uplift.literal(none, 'double') }} as robustness_value,
        policies.rule_sql,
        max(case when is_recommended then {{ uplift.recommendation() }} end) over () as recommendation,
        {{ uplift.valuation_columns(plan, basis) }}
    from valued
    left join policies on policies.policy = valued.policy
{% endmacro %}


{% macro spend_curve(plan) %}
    {% set basis, units = uplift.bound_to_eligible(plan, uplift.current_basis(plan)) %}
    {% set steps = uplift.single_steps_query if basis.has_one_arm else uplift.upgrade_steps_query %}
    {{ uplift.options_and_limits(plan, basis, units) }},

    measured as (
        select * from ({{ uplift.priced_options(plan, uplift.measured_basis(plan, basis), uplift.measured_units(plan)) }}) as measured
        where is_out_of_sample
    ),

    steps as ({{ steps('select * from options', 'select * from limits') }}),

    measured_steps as ({{ steps('select * from measured', 'select * from limits') }})

    select *, {{ uplift.valuation_columns(plan, basis) }}
    from ({{ uplift.spend_curve_query(
        'select * from steps', 'select * from measured_steps', 'select * from measured', 'select * from limits', uplift.standards(plan),
    ) }}) as curve
{% endmacro %}


{# Opens a query with the CTEs `options` and `limits`. #}
{% macro options_and_limits(plan, basis, units) %}
    {#- Scores that are read alone are cheaper to read again than to keep. #}
    with options as {{ uplift.not_materialized() if uplift.is_read_alone(basis, units) and not uplift.has_limits(basis.economics) }} (
        {{ uplift.priced_options(plan, basis, units) }}
    ),

    declared_limits as ({{ uplift.round_limits_query(uplift.terms(plan, basis.economics)) }}),

    limits as ({{ uplift.weighed_limits(basis.economics, 'select * from options', 'select * from declared_limits') }})
{%- endmacro %}


{# Two policies are compared unit by unit. Millions of units are pooled, which moves a standard error by about 0.5%. #}
{% macro paired_cluster(plan) %}
    {% set is_large = uplift.is_building() and uplift.count_rows(uplift.step(plan, 'frame')) > 1000000 %}
    {{ return('abs(' ~ uplift.quick_hash('evidence.cluster') ~ ' % 20000)' if is_large else 'evidence.cluster') }}
{% endmacro %}


{# A score in pieces is cut where its own outcomes look best. Neighbouring cuts are much alike, so few count. #}
{% macro standards(plan) %}
    select
        0 as experiment,
        {{ (plan.economics.value is not none) | lower }} as has_value,
        {{ plan.policy.require_proof | lower }} as require_proof,
        (select avg(instability) from ({{ uplift.deciding_evidence(plan) }}) as evidence) as instability,
        {{ uplift.as_double('least(max(case when keeps_score then 1 else piece + 1 end), 8)') }} as cuts
    from ({{ uplift.step(plan, 'score_pieces') }}) as pieces
{% endmacro %}


{# The policies to value beside the blanket ones. #}
{% macro named_policies(plan, basis) %}
    {% set policies = [{'policy': 'targeted', 'kind': 'targeted'}] if basis.model else [] %}
    {% set tree = uplift.step(plan, 'tree') if 'tree' in plan.steps %}
    {#- A tree that is only shown is valued on about a million units, which spares a join of all. #}
    {% set sizes = [uplift.count_rows(uplift.step(plan, 'frame')), uplift.count_rows(uplift.decided_units(plan).sql)] if tree and uplift.is_building() else [0] %}
    {% set one_in = 1 if plan.policy.follow == 'tree' else [(sizes | min) // 1000000, 1] | max %}
    {#- Where dbt runs no Python, the stored tree may have been grown for other economics. #}
    {% for row in (uplift.fetch(tree) if tree and uplift.is_building() else []) if row.declaration_hash == plan.declaration_hash %}
        {% do policies.append({'policy': 'tree', 'kind': 'tree', 'rule_sql': row.rule_sql, 'held_out_sql': row.held_out_sql, 'one_in': one_in}) %}
    {% endfor %}
    {% for name, rule_sql in plan.policy.rules.items() %}
        {% do policies.append({'policy': 'rule:' ~ name, 'kind': 'rule', 'rule_sql': rule_sql}) %}
    {% endfor %}
    {% for one in policies %}
        {% do one.update(experiment=0, source=-loop.index) %}
    {% endfor %}
    {{ return(policies) }}
{% endmacro %}


{% macro valuation_columns(plan, basis) -%}
    {{ uplift.literal(basis.model or none, 'text') }} as model,
    {{ '(select max(model_version) from (' ~ basis.scores ~ ') as scores)' if basis.scores else uplift.literal(none, 'integer') }} as model_version,
    {{ uplift.built_at() }} as built_at
{%- endmacro %}


{# Said of the recommended row. #}
{% macro recommendation() -%}
    case valued.kind
        when 'targeted' then 'Target: it is expected to earn more than the best blanket rule, ' || best_blanket || '.'
        when 'none' then 'Treat nobody.'
        when 'all' then 'Treat everybody with ' || arm || '.'
        else 'Treat a random share with ' || arm || ', as far as the limits allow.'
    end
    || case when valued.kind <> 'none' and not profit_per_unit_low > 0 then ' The data cannot tell this from treating nobody.' else '' end
    || ' The recommendation rests on the same outcomes that value it, so only a confirmation experiment proves it.'
{%- endmacro %}


{# The deciding score's ranking for each arm, with the arm's average cost and the average value. #}
{% macro deciding_rankings(plan) %}
    {%- set economics = plan.economics %}
    select
        policy.model,
        policy.arm,
        {{ economics.lower_is_better | lower }} as lower_is_better,
        pieces.direction,
        {{ 'policy.cost_per_unit / nullif(policy.share_treated, 0)' if economics.value else 0 }} as cost,
        {%- if economics.value is string %}
        (select avg({{ uplift.amount(economics.value) }}) from ({{ uplift.step(plan, 'frame') }}) as units) as value
        {%- else %}
        {{ uplift.amount(economics.value or 1) }} as value
        {%- endif %}
    from ({{ uplift.step(plan, 'policy') }}) as policy
    inner join ({{ uplift.step(plan, 'score_pieces') }}) as pieces on pieces.arm = policy.arm and pieces.piece = 0
    where policy.kind = 'all'
{% endmacro %}
