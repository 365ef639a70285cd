{# How much of each limit the list uses, and which limit kept a unit out. #}

{# A part of the verdict. #}
{% macro limits(plan) %}
    {%- set rule, basis, units = uplift.list_basis(plan, 'list_prices' if 'list_prices' in plan.steps else 'prices') %}
    {%- set decisions, overall = uplift.step(plan, 'decisions'), uplift.weighed_limits(plan, basis) %}
    {%- set is_priced = rule.kind == 'targeted' and not uplift.round_under_way(plan) %}
    {%- set options %}
        select options.*, coalesce(decisions.detail = 'picked' and decisions.action = options.arm, false) as is_picked, decisions.detail
        from ({{ uplift.priced_options(plan, basis, units) }}) as options
        inner join ({{ decisions }}) as decisions on decisions.unit_id = options.unit
    {%- endset %}
    {%- set prices = basis.prices if basis.prices and is_priced else uplift.literal_rows([], uplift.typed(text='name level', double='price')) %}
    {%- if is_priced and not basis.prices %}
        {#- 200,000 units hold a step as good as the best one left out. #}
        {%- set sample = options ~ ' and options.draw * (select units from (' ~ overall ~ ') as limits) < 200000' %}
        {%- set open = 'select * from (' ~ uplift.wanted_options(rule, sample) ~ ") as options where detail <> 'contact_cap'" %}
        {%- set prices %}
            select case when cost_weight > 0 then 'budget' else 'max_count' end as name, '' as level, price
            from ({{ uplift.marginal_price_query(open, overall) }}) as marginal
            cross join ({{ overall }}) as limits
        {%- endset %}
    {%- endif %}
    {%- set uses = uplift.keep(uplift.uses(basis, 'select * from (' ~ options ~ ') as options where is_picked', basis.further_limits)) if basis.further_limits %}
    select
        usage.name, nullif(usage.level, '') as level, bound, used,
        {{ 'coalesce(prices.price, 0)' if is_priced else uplift.literal(none, 'double') }} as shadow_price,
        {{ uplift.built_at() }} as built_at
    from (
        {%- for name, used in {'budget': 'coalesce(sum(cost), 0)', 'max_count': "count(case when detail = 'picked' then 1 end)"}.items() %}
        {{ 'union all' if not loop.first }}
        select {{ uplift.literal(name, 'text') }} as name, {{ uplift.literal('', 'text') }} as level, limits.{{ name }} as bound, {{ uplift.as_double('listed.used') }} as used
        from ({{ overall }}) as limits
        cross join (select {{ used }} as used from ({{ decisions }}) as decisions) as listed
        {%- endfor %}
        {%- for limit in basis.further_limits %}{% set n = loop.index %}
        union all
        select {{ uplift.text(limit.name) }}, level, max(bound) + {{ uplift.literal(limit.reserve or 0, 'double') }}, sum(amount)
        from (
            {#- A guardrail's margin is no part of what the list is expected to do. #}
            select level_{{ n }} as level, bound_{{ n }} as bound, amount_{{ n }} + {{ uplift.literal((limit.miss or 0) - (limit.margin or 0), 'double') }} as amount
            from ({{ uses }}) as uses
            where bound_{{ n }} is not null
            union all
            select distinct level_{{ n }}, bound_{{ n }}, 0 from ({{ uplift.uses(basis, uplift.priced_options(plan, basis, units), basis.further_limits) }}) as uses
        ) as uses
        group by level
        {%- endfor %}
    ) as usage
    left join ({{ prices }}) as prices on prices.name = usage.name and prices.level = usage.level
    where bound is not null and exists ({{ decisions }})
{% endmacro %}


{% macro limits_columns() %}
    {{ return(uplift.typed(text='name level', double='bound used shadow_price', timestamp='built_at')) }}
{% endmacro %}


{# For the options that are wanted and not picked: the first further limit that has a price or is full, unless the overall ones alone rule the option out. #}
{% macro barring_limits(rule, basis, options, picks) %}
    {%- set limits = basis.further_limits %}
    {%- set uses = uplift.keep(uplift.tolled(basis, uplift.uses(basis, uplift.wanted_options(rule, options), limits), limits)) %}
    select
        unit,
        option,
        case
            {%- if rule.kind == 'targeted' %}
            when gain - net + merit <= 0 then null
            {%- endif %}
            {%- for limit in limits %}{% set n = loop.index %}
            when {{ 'price_of_' ~ n ~ ' * amount_' ~ n ~ ' > 0 or' if rule.kind == 'targeted' }} coalesce(used_{{ n }}.amount, 0) + amount_{{ n }} > bound_{{ n }}
                then {{ uplift.text('over_limit: ' ~ limit.name) }} || coalesce(' = ' || nullif(level_{{ n }}, ''), '')
            {%- endfor %}
        end as detail
    from ({{ uses }}) as uses
    {%- for limit in limits %}{% set n = loop.index %}
    left join (
        select level_{{ n }} as level, sum(amount_{{ n }}) as amount
        from ({{ uses }}) as uses
        inner join ({{ picks }}) as picks on picks.unit = uses.unit and picks.option = uses.option
        where bound_{{ n }} is not null
        group by level_{{ n }}
    ) as used_{{ n }} on used_{{ n }}.level = level_{{ n }}
    {%- endfor %}
{% endmacro %}
