{# Limits by group, by arm and on other outcomes. Each has a `name`, and SQL for an option's `level`, `amount` and
   `bound`, which is NULL where the limit does not apply. #}

{# Adds to a basis its `further_limits`, and what their SQL reads. `prices` names a step, which the experiment may lack. #}
{% macro with_limits(plan, basis, units, prices=none) %}
    {% set economics, limits, joins = basis.economics, [], [] %}
    {% for limit in economics.get('limits', []) %}
        {% set column = uplift.column(uplift.columns_of(uplift.step_relation(plan, 'audience' if units.is_audience else 'frame')), limit.by) if limit.by %}
        {% set level = 'coalesce(' ~ uplift.label(dict(column, sql='units.' ~ column.sql)) ~ ", '(missing)')" if limit.by else "''" %}
        {% for kind, amount in {'budget': 'options.cost', 'max_count': uplift.as_double(1)}.items() if limit[kind] is not none %}
            {% set name = kind ~ (' of ' ~ limit.arm if limit.arm else '') ~ (' by ' ~ limit.by if limit.by else '') %}
            {% set applies = 'lower(options.arm) = lower(' ~ uplift.text(limit.arm) ~ ')' if limit.arm else 'true' %}
            {% do limits.append({'name': name ~ (', as frozen' if limit.is_frozen else ''), 'amount': amount,
                'level': uplift.by_level(level, zip(limit[kind], limit[kind]), 'text') if limit[kind] is mapping else level,
                'bound': 'case when ' ~ applies ~ ' then '
                    ~ (uplift.by_level(level, limit[kind].items(), 'double') if limit[kind] is mapping else uplift.literal(limit[kind], 'double')) ~ ' end'}) %}
        {% endfor %}
    {% endfor %}
    {% if economics.get('limits', []) | selectattr('by') | list %}
        {% do joins.append('inner join (' ~ units.sql ~ ') as units on units.uplift_unit = options.unit') %}
    {% endif %}
    {% for guardrail in economics.get('guardrails', []) %}
        {% set further, alias = basis.further | selectattr('name', 'eq', guardrail.name) | first, 'guarded_' ~ loop.index %}
        {% set margin = uplift.guardrail_margin(plan, units, guardrail, further) %}
        {% do joins.append('inner join (' ~ uplift.further_options(plan, basis, units, further) ~ ') as ' ~ alias
            ~ ' on ' ~ alias ~ '.unit = options.unit and ' ~ alias ~ '.arm = options.arm') %}
        {% do limits.append({
            'name': guardrail.kind ~ ' of ' ~ guardrail.name, 'level': "''", 'reserve': margin.reserve, 'margin': margin.margin, 'miss': margin.miss,
            'amount': '(' ~ guardrail.sign ~ ' * ' ~ alias ~ '.uplift + ' ~ uplift.literal(margin.margin, 'double') ~ ')',
            'bound': uplift.literal(guardrail.bound - margin.reserve, 'double'),
        }) %}
    {% endfor %}
    {% set prices = uplift.step(plan, prices) ~ ' where experiment = ' ~ uplift.text(plan.name) if prices in plan.steps else none %}
    {{ return(dict(basis, further_limits=limits, limit_joins=joins | join('\n'), prices=prices, salt=plan.salt)) }}
{% endmacro %}


{% macro by_level(level, pairs, type) -%}
    case lower({{ level }}){% for name, value in pairs %} when lower({{ uplift.text(name) }}) then {{ uplift.literal(value, type) }}{% endfor %} end
{%- endmacro %}


{# The further limits and, where limits have prices, the least return: the allocator could not see it in net gains. #}
{% macro tolled_limits(basis) %}
    {% set least = basis.economics.min_return if basis.further_limits or basis.prices or basis.is_bidding else none %}
    {{ return(basis.further_limits + ([{
        'name': 'min_return', 'level': "''", 'amount': '(options.cost * ' ~ uplift.literal(least - 1, 'double') ~ ' - options.gain)', 'bound': uplift.as_double(0),
    }] if least else [])) }}
{% endmacro %}


{# The options, with what they use of each of `limits` as level_1, amount_1, bound_1 and so on. #}
{% macro uses(basis, options, limits) %}
    select
        options.experiment, options.unit, options.option, options.arm, options.cost, options.draw,
        {{ uplift.jittered_gain_formula('options.gain', 'options.draw', basis.salt ~ ' + 7919 * options.option') }} as gain
        {%- for limit in limits %}{% set left = 'left_' ~ loop.index if limit.left %},
        {{ uplift.as_text(limit.level) }} as level_{{ loop.index }},
        {{ limit.amount }} as amount_{{ loop.index }},
        {{ 'case when ' ~ limit.bound ~ ' is not null then ' ~ left ~ '.bound end' if left else limit.bound }} as bound_{{ loop.index }}
        {%- endfor %}
    from ({{ options }}) as options
    {{ basis.limit_joins }}
    {%- for limit in limits %}{% if limit.left %}
    left join ({{ limit.left }}) as left_{{ loop.index }} on left_{{ loop.index }}.level = {{ limit.level }}
    {%- endif %}{% endfor %}
{% endmacro %}


{# A select of `uses`, with each option's `net` gain after the tolls of `limits`, and its `merit` after the overall ones too. #}
{% macro tolled(basis, uses, limits) %}
    {%- set prices = basis.prices or uplift.literal_rows([], uplift.typed(text='name level', double='price')) %}
    select tolled.*, net - overall.by_cost * cost - overall.by_count as merit
    from (
        select
            uses.*,
            uses.gain{% for limit in limits %} - coalesce(price_{{ loop.index }}.price * amount_{{ loop.index }}, 0){% endfor %} as net
            {%- for limit in limits %}, coalesce(price_{{ loop.index }}.price, 0) as price_of_{{ loop.index }}{% endfor %}
        from ({{ uses }}) as uses
        {%- for limit in limits %}
        left join (select level, price from ({{ prices }}) as prices where name = {{ uplift.text(limit.name) }}) as price_{{ loop.index }}
            on price_{{ loop.index }}.level = case when bound_{{ loop.index }} is not null then level_{{ loop.index }} end
        {%- endfor %}
    ) as tolled
    cross join (
        select
            coalesce(max(case when name = 'budget' then price end), 0) as by_cost,
            coalesce(max(case when name = 'max_count' then price end), 0) as by_count
        from ({{ prices }}) as prices
    ) as overall
{% endmacro %}


{% macro priced_picks(basis, open, limits) %}
    {%- set further = uplift.tolled_limits(basis) %}
    {%- set options = uplift.keep('select * from (' ~ uplift.tolled(basis, uplift.uses(basis, open, further), further) ~ ') as options where net > 0') %}
    {%- set picks %}
        select options.*
        from ({{ options }}) as options
        inner join (
            {{ uplift.allocate_query('select experiment, unit, option, net as gain, cost, draw from (' ~ options ~ ') as options',
                'select experiment, units, budget, max_count, ' ~ uplift.literal(none, 'double') ~ ' as min_gain_per_cost, cost_weight, count_weight from (' ~ limits ~ ') as limits') }}
        ) as picks on picks.unit = options.unit and picks.option = options.option
    {%- endset %}
    {{ uplift.trimmed(picks, further, 'merit') }}
{% endmacro %}


{# Those of the `picks`, a select of `uses`, that fit each limit in turn. #}
{% macro trimmed(picks, limits, merit) %}
    {%- set left = [picks] %}
    {%- for limit in limits %}
        {%- set n, kept = loop.index, uplift.keep(left[-1]) %}
        {%- set uses %}
            select unit, level_{{ n }} as level, amount_{{ n }} as amount, bound_{{ n }} as bound, {{ merit | replace('#', n) }} as merit
            from ({{ kept }}) as picks
            where bound_{{ n }} is not null
        {%- endset %}
        {%- do left.append('select picks.* from (' ~ kept ~ ') as picks left join (' ~ uplift.past_limit_query(uses) ~ ') as past on past.unit = picks.unit where past.unit is null') %}
    {%- endfor %}
    {{ left[-1] }}
{% endmacro %}


{# For a fixed rule, which has one option for each unit that it wants. #}
{% macro trimmed_at_random(basis, options) %}
    {%- if basis.further_limits %}
    select options.*
    from ({{ options }}) as options
    inner join ({{ uplift.trimmed(uplift.uses(basis, options, basis.further_limits), basis.further_limits, '(1 - draw) * amount_#') }}) as picks on picks.unit = options.unit
    {%- else %}
    {{ options }}
    {%- endif %}
{% endmacro %}


{# For each arm, the share of the eligible units that the further limits let it reach. #}
{% macro blanket_rooms(basis, options) %}
    {%- set uses = uplift.uses(basis, 'select * from (' ~ options ~ ') as options where is_eligible', basis.further_limits) if basis.further_limits %}
    {%- for limit in basis.further_limits %}
    {{ 'select 0 as experiment, option as source, min(share) as most from (' if loop.first else 'union all' }}
    select option, sum(case when used > bound then units * greatest(bound, 0) / nullif(used, 0) else units end) / sum(units) as share
    from (
        select option, {{ uplift.as_double('count(*)') }} as units, sum(amount_{{ loop.index }}) as used, max(bound_{{ loop.index }}) as bound
        from ({{ uses }}) as uses
        group by option, level_{{ loop.index }}
    ) as levels
    group by option
    {{ ') as shares group by option' if loop.last }}
    {%- else %}
    {{ uplift.literal_rows([], uplift.typed(integer='experiment', bigint='source', double='most')) }}
    {%- endfor %}
{% endmacro %}


{# A misspelt arm or value would be without a limit. #}
{% macro guard_limits(plan, arms) %}
    {% set problems = [] %}
    {% for limit in plan.economics.limits if arms %}
        {% do problems.append('the arm "' ~ limit.arm ~ '", and the treated arms are ' ~ uplift.listed(arms)) if limit.arm and limit.arm | lower not in arms | map('lower') %}
        {% set named = [limit.budget, limit.max_count] | select('mapping') | map('list') | sum(start=[]) %}
        {% for name in named %}
            {% set found = [] %}
            {% for step in ('frame', 'audience') if step in plan.steps %}
                {% set level = uplift.level_text(uplift.column(uplift.columns_of(uplift.step_relation(plan, step)), limit.by)) %}
                {% do found.extend(uplift.fetch_once('select distinct lower(' ~ level ~ ') as level from (' ~ uplift.step(plan, step) ~ ') as frame') | map(attribute='level')) %}
            {% endfor %}
            {% do problems.append('"' ~ name ~ '", which no unit has as its ' ~ limit.by) if name | lower not in found %}
        {% endfor %}
    {% endfor %}
    {% if problems %}
        {{ uplift.stop('Mend economics.limits of ' ~ plan.name ~ '. It names:', problems) }}
    {% endif %}
{% endmacro %}
