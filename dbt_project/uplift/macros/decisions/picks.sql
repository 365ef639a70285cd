{# Which option each unit gets under a policy. `options` and `limits` are selects. #}

{% macro has_limits(economics) %}
    {{ return([economics.budget, economics.max_count, economics.max_share, economics.min_return] | reject('none') | list | length > 0) }}
{% endmacro %}


{# The priced options of `units`. Many that need no join are cheaper to price again than to keep. #}
{% macro options_of(plan, basis, units, is_reused) %}
    {% set options = uplift.priced_options(plan, basis, units) %}
    {% set is_cheap = uplift.is_read_alone(basis, units) and uplift.is_large(plan, uplift.count_units(plan)) %}
    {{ return(uplift.keep(options) if is_reused and not is_cheap else options) }}
{% endmacro %}


{# Where a limit on the count stands beside one on money, the allocator's weights have to be searched for. #}
{% macro weighed_limits(plan, economics, options) %}
    {% set limits = uplift.round_limits_query(uplift.terms(economics, uplift.unit_count(uplift.decided_units(plan)))) %}
    {% set by_count = economics.max_count is not none or economics.max_share is not none %}
    {% set by_money = economics.budget is not none or economics.min_return is not none %}
    {{ return(uplift.keep(uplift.blended_limits_query(uplift.open_options_query(options), limits) if by_count and by_money else limits)) }}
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


{# Whether the wanted options compete, for a limit or for one unit. #}
{% macro must_choose(rule, basis) %}
    {{ return(rule.kind != 'none' and (uplift.has_limits(basis.economics) or (rule.kind == 'targeted' and not basis.has_one_arm))) }}
{% endmacro %}


{# The options that a rule takes within the limits. A fixed rule keeps a random share of what it wants. #}
{% macro picked_options(rule, basis, options, limits) %}
    {%- set wanted = 'select * from (' ~ options ~ ') as options where ' ~ uplift.is_wanted(rule) %}
    {%- set open = uplift.open_options_query(wanted) if rule.kind == 'targeted' else uplift.allowed_options_query(wanted) %}
    {%- if not uplift.must_choose(rule, basis) %}
    {{ open }}
    {%- else %}
    select options.*
    from ({{ options }}) as options
    inner join (
        {%- if rule.kind != 'targeted' %}
        {{ uplift.allocate_query(uplift.keep(uplift.random_order_query(open)), uplift.limits_in_random_order_query(limits)) }}
        {%- elif uplift.has_limits(basis.economics) %}
        {{ uplift.allocate_query(uplift.keep('select experiment, unit, option, gain, cost, draw from (' ~ open ~ ') as options'), limits) }}
        {%- else %}
        {{ uplift.best_options_query(open) }}
        {%- endif %}
    ) as picks on picks.unit = options.unit and picks.option = options.option
    {%- endif %}
{% endmacro %}
