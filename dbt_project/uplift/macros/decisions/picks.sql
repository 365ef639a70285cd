{# Which option each unit gets under a policy. `options` and `limits` are selects. #}

{% macro has_limits(economics) %}
    {{ return([economics.budget, economics.max_count, economics.max_share, economics.min_return] | reject('none') | list | length > 0) }}
{% endmacro %}


{# The limits of one round, scaled to `units`. #}
{% macro unit_limits(plan, economics, units) %}
    {%- set by_count = economics.max_count is not none or economics.max_share is not none %}
    {%- set sizes = 'select 0 as experiment, ' ~ uplift.unit_count(units) ~ ' as units, ' ~ (by_count | lower) ~ ' as by_count' %}
    {{ uplift.scaled_limits_query(uplift.terms(plan, economics), sizes) }}
{% endmacro %}


{# Where a limit on the count stands beside one on money, the allocator's weights have to be searched for. #}
{% macro weighed_limits(economics, options, limits) %}
    {%- set by_count = economics.max_count is not none or economics.max_share is not none %}
    {%- set by_money = economics.budget is not none or economics.min_return is not none %}
    {{ uplift.blended_limits_query(uplift.open_options_query(options), limits) if by_count and by_money else limits }}
{% endmacro %}


{% macro targeted_picks(economics, options, limits) %}
    {%- set open = uplift.open_options_query(options) %}
    select unit, option
    from ({{ uplift.allocate_query(open, limits) if uplift.has_limits(economics) else uplift.best_options_query(open) }}) as picks
{% endmacro %}


{# A rule's value is an arm's name, or true for the only treated arm. Anything else leaves the unit alone. #}
{% macro rule_picks(rule_sql, units, pieces) %}
    select named.unit, arms.option
    from ({{ uplift.rule_values(rule_sql, units) }}) as named
    inner join (
        select arm, option, count(*) over () as arm_count from (select distinct arm, option from ({{ pieces }}) as pieces) as arms
    ) as arms on named.rule_value = lower(arms.arm) or (named.rule_value = 'true' and arms.arm_count = 1)
{% endmacro %}


{% macro rule_values(rule_sql, units) %}
    select uplift_unit as unit, lower(cast(({{ rule_sql }}
    ) as {{ uplift.type('text') }})) as rule_value
    from ({{ units.sql }}) as units
{% endmacro %}


{# The options that a rule would take if there were no limits. `rule` is a row of uplift_policy. #}
{% macro wanted_options(rule, basis, units, options) %}
    select options.*
    from ({{ options }}) as options
    {%- if rule.kind == 'targeted' %}
    where options.gain > 0
    {%- elif rule.rule_sql %}
    inner join ({{ uplift.rule_picks(rule.rule_sql, units, basis.pieces) }}) as picks
        on picks.unit = options.unit and picks.option = options.option
    {%- else %}
    where {{ 'options.arm = ' ~ uplift.text(rule.arm) if rule.arm else 'false' }}
    {%- endif %}
{% endmacro %}


{# What a rule takes within the limits. A fixed rule keeps a random share of what it wants. #}
{% macro limited_picks(rule, basis, units, options, limits) %}
    {%- set wanted = uplift.random_order_query(uplift.wanted_options(rule, basis, units, options)) %}
    {%- if rule.kind == 'targeted' %}
    {{ uplift.targeted_picks(basis.economics, options, limits) }}
    {%- elif uplift.has_limits(basis.economics) and rule.kind != 'none' %}
    select unit, option from ({{ uplift.allocate_query(wanted, uplift.limits_in_random_order_query(limits)) }}) as picks
    {%- else %}
    select unit, option from ({{ wanted }}) as picks
    {%- endif %}
{% endmacro %}
