{# Choosing on the training units, and valuing on the holdout. #}

{% macro score_pieces(plan) %}
    {% set basis = dict(uplift.deciding_score(plan), economics=plan.economics) %}
    {% set frame = uplift.step(plan, 'frame') %}
    {% set arms = 'select distinct arm from (' ~ frame ~ ') as frame where arm <> ' ~ uplift.text(plan.assignments.control) %}
    {#- Twenty pieces need no more than about a million units: past that, fewer folds are read. #}
    {% set enough = 'fold * (select count(*) from (' ~ frame ~ ') as frame) < 7500000' %}
    {% set units = uplift.observed_units(plan, 'train', enough) if basis.model else uplift.observed_units(plan) %}
    {% if uplift.is_building() %}
        {% do uplift.guard_arm_names(plan, uplift.fetch(arms ~ ' order by arm') | map(attribute='arm') | list) %}
    {% endif %}
    {% set training %}
        select *, side < 0 as is_control, {{ plan.trains | lower }} as is_effect
        from ({{ uplift.candidates(plan, basis, units, arms) }}) as candidates
        where side <> 0
    {% endset %}
    {{ uplift.score_pieces_query(training) }}
{% endmacro %}


{# A misspelt arm would be free, and a rule that names one would treat nobody. #}
{% macro guard_arm_names(plan, arms) %}
    {% set known, problems = arms | map('lower') | list, [] %}
    {% for arm in plan.economics.cost if arms and arm != '*' and arm | lower not in known %}
        {% do problems.append('economics.cost names "' ~ arm ~ '"') %}
    {% endfor %}
    {% set allowed = known + [plan.assignments.control | lower] + (['true', 'false'] if arms | length == 1 else []) %}
    {% for name, rule_sql in plan.policy.rules.items() if arms %}
        {% set values = 'select ' ~ uplift.rule_value(rule_sql) ~ ' as rule_value from (' ~ uplift.step(plan, 'frame') ~ ') as frame' %}
        {% set distinct = 'select distinct rule_value from (' ~ values ~ ') as named where rule_value is not null order by 1 limit 60' %}
        {% for row in (uplift.fetch(distinct) | rejectattr('rule_value', 'in', allowed) | list)[:1] %}
            {% do problems.append('policy.rules.' ~ name ~ ' gives "' ~ row.rule_value ~ "\"; write it as case when ... then '<arm>' end") %}
        {% endfor %}
    {% endfor %}
    {% if problems %}
        {{ uplift.stop('The treated arms of ' ~ plan.name ~ ' are ' ~ uplift.listed(arms) ~ '. Name one of them where:', problems) }}
    {% endif %}
{% endmacro %}


{% macro tree_sample(plan) %}
    {% set frame = uplift.step(plan, 'frame') ~ " where split = 'train'" %}
    {% set size = '(select count(*) from (' ~ frame ~ ') as frame)' %}
    {#- One fold is picked first, so that a large frame is not hashed whole. #}
    {% set is_sampled = '(fold = 0 or ' ~ size ~ ' < 150000) and ' ~ uplift.unit_draw('tree:', 'unit_id') ~ ' * ' ~ size
        ~ ' < case when ' ~ size ~ ' < 150000 then 30000 else 150000 end' %}
    with sampled as ({{ uplift.observed_units(plan, 'train', is_sampled).sql }})
    {% set units = dict(uplift.observed_units(plan, 'train'), sql='select * from sampled') %}
    select
        options.unit as uplift_unit,
        options.arm as uplift_arm,
        options.gain as uplift_gain,
        options.cost as uplift_cost,
        limits.budget as uplift_budget,
        limits.max_count as uplift_max_count
        {%- for name in plan.features %},
        sampled.{{ uplift.quote(name) }}
        {%- endfor %}
    from ({{ uplift.priced_options(plan, uplift.current_basis(plan), units) }}) as options
    inner join sampled on sampled.uplift_unit = options.unit
    cross join ({{ uplift.unit_limits(plan, plan.economics, units) }}) as limits
    where options.is_eligible
{% endmacro %}


{% macro policy(plan) %}
    {% set basis, units = uplift.current_basis(plan), uplift.valued_units(plan) %}
    {% set policies = uplift.named_policies(plan, basis) %}
    {% set columns = {'experiment': 'integer', 'source': 'bigint', 'policy': 'text', 'kind': 'text', 'rule_sql': 'text'} %}
    {% set rules = policies | selectattr('rule_sql') | map(attribute='rule_sql') | list %}
    {% set values = uplift.single_policy_values_query if basis.has_one_arm else uplift.policy_values_query %}
    {{ uplift.options_and_limits(plan, dict(basis, rule_sql=rules | first), units) }},

    policies as ({{ uplift.literal_rows(policies, columns) }}),

    picks as (
        select *, 0 as source from options where false
        {%- for one in policies %}
        union all
        select *, {{ one.source }} as source
        from (
            {%- if not one.rule_sql %}
            {{ uplift.picked_options(one, basis, 'select * from options', 'select * from limits') }}
            {%- else %}
            select *
            from ({{ 'select * from options' if one.rule_sql == rules[0] else uplift.priced_options(plan, dict(basis, rule_sql=one.rule_sql), units) }}) as options
            where is_named
            {%- endif %}
        ) as picks
        {%- endfor %}
    ),

    valued as (
        {{ values('select * from options', 'select * from picks', 'select * from policies', 'select * from limits') }}
    )

    select
        valued.*,
        policies.rule_sql,
        max(case when is_recommended then {{ uplift.recommendation(basis) }} end) over () as recommendation,
        {{ uplift.valuation_columns(plan, basis) }}
    from valued
    left join policies on policies.policy = valued.policy
{% endmacro %}


{% macro spend_curve(plan) %}
    {% set basis = uplift.current_basis(plan) %}
    {% set steps = uplift.single_steps_query if basis.has_one_arm else uplift.upgrade_steps_query %}
    {{ uplift.options_and_limits(plan, basis, uplift.valued_units(plan)) }},

    steps as ({{ steps('select * from options', 'select * from limits') }}),

    curve as (
        select *, {{ uplift.valuation_columns(plan, basis) }}
        from ({{ uplift.spend_curve_query('select * from steps', 'select * from options') }}) as curve
    )

    {{ uplift.round_totals_query('select * from curve') }}
{% endmacro %}


{# Opens a query with the CTEs `options` and `limits`. #}
{% macro options_and_limits(plan, basis, units) %}
    with options as ({{ uplift.priced_options(plan, basis, units) }}),

    scaled_limits as ({{ uplift.unit_limits(plan, basis.economics, units) }}),

    limits as ({{ uplift.weighed_limits(basis.economics, 'select * from options', 'select * from scaled_limits') }})
{%- endmacro %}


{# The policies to value beside the blanket ones. #}
{% macro named_policies(plan, basis) %}
    {% set policies = [{'policy': 'targeted', 'kind': 'targeted'}] if basis.model else [] %}
    {% set tree = uplift.step(plan, 'tree') if 'tree' in plan.steps %}
    {#- Where dbt runs no Python, the stored tree may have been grown for other economics. #}
    {% for row in (uplift.fetch(tree) if tree and uplift.is_building() else []) if row.declaration_hash == plan.declaration_hash %}
        {% do policies.append({'policy': 'tree', 'kind': 'tree', 'rule_sql': row.rule_sql}) %}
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
    {{ uplift.unit_count(uplift.decided_units(plan)) }} as audience_units,
    {{ uplift.literal(basis.model or none, 'text') }} as model,
    {{ '(select max(model_version) from (' ~ basis.scores ~ ') as scores)' if basis.scores else uplift.literal(none, 'integer') }} as model_version,
    {{ uplift.built_at() }} as built_at
{%- endmacro %}


{# Said of the recommended row. #}
{% macro recommendation(basis) -%}
    case valued.kind
        when 'targeted' then 'Target: it beats the best blanket rule, ' || best_blanket || '.'
        else {{ "'Targeting does not clearly beat the best blanket rule. '" if basis.model else "''" }} || case valued.kind
            when 'none' then 'Treat nobody.'
            when 'all' then 'Treat everybody with ' || arm || '.'
            else 'Treat a random share with ' || arm || ', as far as the limits allow.'
        end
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
