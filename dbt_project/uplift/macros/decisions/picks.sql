{# Which option each unit gets under a policy. `options` and `limits` are selects. #}

{% macro has_limits(economics) %}
    {{ return([economics.budget, economics.max_count, economics.max_share, economics.min_return] | reject('none') | list | length > 0
        or economics.get('limits', []) | length > 0 or economics.get('guardrails', []) | length > 0) }}
{% endmacro %}


{% macro has_count_and_money(economics) %}
    {{ return((economics.max_count, economics.max_share) != (none, none) and (economics.budget, economics.min_return) != (none, none)) }}
{% endmacro %}


{# The priced options of `units`. Many that need no join are cheaper to price again than to keep. #}
{% macro options_of(plan, basis, units, is_reused) %}
    {% set options = uplift.priced_options(plan, basis, units) %}
    {% set is_cheap = uplift.is_read_alone(basis, units) and uplift.is_large(plan, uplift.count_units(plan)) %}
    {{ return(uplift.keep(options) if is_reused and not is_cheap else options) }}
{% endmacro %}


{# The overall limits, as the allocator takes them. Where they have prices, an option weighs what it pays for them. #}
{% macro weighed_limits(plan, basis) %}
    {% set limits = uplift.round_limits_query(uplift.terms(basis.economics, uplift.unit_count(uplift.decided_units(plan)))) %}
    {% set select %}
        select
            experiment, units, budget, max_count,
            min_gain_per_cost,
            case when by_cost + by_count > 0 then by_cost else cost_weight end as cost_weight,
            case when by_cost + by_count > 0 then by_count else count_weight end as count_weight
        from ({{ limits }}) as limits
        cross join (
            select
                coalesce(max(case when name = 'budget' then price end), 0) as by_cost,
                coalesce(max(case when name = 'max_count' then price end), 0) as by_count
            from ({{ basis.prices }}) as prices
        ) as prices
    {% endset %}
    {{ return(uplift.keep(select if basis.prices else limits)) }}
{% endmacro %}


{# A rule's value is an arm's name, or true for the only treated arm. Anything else leaves the unit alone. #}
{% macro rule_value(rule_sql) -%}
    lower(cast(({{ rule_sql }}
    ) as {{ uplift.type('text') }}))
{%- endmacro %}


{% macro names_arm(rule_value, arm) -%}
    coalesce({{ rule_value }} in (lower({{ arm }}), 'true'), false)
{%- endmacro %}


{# Whether a rule would take an option if nothing stood in its way. `rule` is a row of uplift_policy. #}
{% macro is_wanted(rule) -%}
    {%- if rule.kind == 'targeted' -%}
        options.gain > 0
    {%- elif rule.rule_sql -%}
        options.is_named
    {%- else -%}
        {{ 'options.arm = ' ~ uplift.text(rule.arm) if rule.arm else 'false' }}
    {%- endif -%}
{%- endmacro %}


{% macro wanted_options(rule, options) %}
    {% set wanted = 'select * from (' ~ options ~ ') as options where ' ~ uplift.is_wanted(rule) %}
    {{ return(uplift.open_options_query(wanted) if rule.kind == 'targeted' else uplift.allowed_options_query(wanted)) }}
{% endmacro %}


{# Whether the wanted options compete, for a limit or for one unit. #}
{% macro must_choose(rule, basis) %}
    {{ return(rule.kind != 'none' and (uplift.has_limits(basis.economics) or (rule.kind == 'targeted' and not basis.has_one_arm))) }}
{% endmacro %}


{# The options that a rule takes within the limits. A fixed rule keeps a random share of what it wants. #}
{% macro picked_options(rule, basis, options, limits) %}
    {%- set open = uplift.wanted_options(rule, options) %}
    {%- if not uplift.must_choose(rule, basis) %}
    {{ open }}
    {%- else %}
    {%- set is_priced = basis.further_limits or basis.prices %}
    select options.*
    from ({{ options }}) as options
    inner join (
        {%- if rule.kind != 'targeted' %}
        {{ uplift.allocate_query(uplift.keep(uplift.random_order_query(uplift.trimmed_at_random(basis, open))), uplift.limits_in_random_order_query(limits)) }}
        {%- elif is_priced and uplift.has_limits(basis.economics) %}
        {{ uplift.priced_picks(basis, open, limits) }}
        {%- elif uplift.has_limits(basis.economics) %}
        {{ uplift.allocate_query(uplift.keep('select experiment, unit, option, gain, cost, draw from (' ~ open ~ ') as options'), limits) }}
        {%- else %}
        {{ uplift.best_options_query(open) }}
        {%- endif %}
    ) as picks on picks.unit = options.unit and picks.option = options.option
    {%- endif %}
{% endmacro %}
