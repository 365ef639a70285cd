{# What the Python steps price limits from, and how experiments share a unit under the contact cap. #}

{% macro options(plan) %}
    {% set basis, units = uplift.bound_to_eligible(plan, dict(uplift.current_basis(plan), is_drawn=true)) %}
    {{ uplift.bids_of(plan, {'kind': 'targeted'}, uplift.with_limits(plan, basis, units), units) }}
{% endmacro %}


{% macro bids(plan) %}
    {% do uplift.wait_for_steps_before(plan, 'bids') %}
    {% set rule, basis, units = uplift.list_basis(plan) %}
    {{ uplift.bids_of(plan, rule, basis, units) }}
{% endmacro %}


{# The options that a rule wants, with the `uses` of every limit and its name. #}
{% macro bids_of(plan, rule, basis, units, options=none, overall=none) %}
    {%- set overall = overall or uplift.weighed_limits(plan, dict(basis, prices=none)) %}
    {%- set limits = uplift.tolled_limits(dict(basis, is_bidding=true)) %}
    {%- for name, amount in {'budget': 'options.cost', 'max_count': uplift.as_double(1)}.items()
        if basis.economics[name] is not none or (name == 'max_count' and basis.economics.max_share is not none) %}
        {%- do limits.append({'name': name, 'level': "''", 'amount': amount, 'bound': '(select ' ~ name ~ ' from (' ~ overall ~ ') as limits)'}) %}
    {%- endfor %}
    {%- set wanted = uplift.wanted_options(rule, options or uplift.priced_options(plan, basis, units)) %}
    select uses.*{% for limit in limits %}, {{ uplift.literal(limit.name, 'text') }} as name_{{ loop.index }}{% endfor %}
    from ({{ uplift.uses(basis, wanted, limits) }}) as uses
{% endmacro %}


{# For each unit that an experiment bids for: its best gain after that experiment's prices, as `plan` has them. #}
{% macro best_bids(plan, bidder) %}
    {%- set bids, prices = uplift.step(bidder, 'bids'), uplift.step(plan, 'list_prices') ~ ' where experiment = ' ~ uplift.text(bidder.name) %}
    {%- set numbers = uplift.columns_of(uplift.step_relation(bidder, 'bids')) | map('replace', 'bound_', '') | map('int') | select | list %}
    select {{ uplift.as_text('unit') }} as unit_id, max(gain{% for n in numbers %} - coalesce(price_{{ n }}.price * amount_{{ n }}, 0){% endfor %}) as net
    from ({{ bids }}) as bids
    {%- for n in numbers %}
    left join ({{ prices }}) as price_{{ n }} on price_{{ n }}.name = name_{{ n }} and price_{{ n }}.level = case when bound_{{ n }} is not null then level_{{ n }} end
    {%- endfor %}
    group by unit
{% endmacro %}


{# The units that as many rivals claim as the cap allows. A rival claims those of its standing list or round and, while it
   has yet to choose, those that earn it more. Lists are built in the order of their names, so none can miss another.
   `round` is SQL for the name of a round that is being drawn. #}
{% macro contested_units(plan, round=none) %}
    {%- set claims = [] %}
    {%- for rival in uplift.plans() if rival.name in plan.rivals %}
        {%- set under_way, control, own = uplift.round_under_way(rival), uplift.control_arm(rival), [] %}
        {%- set list = uplift.step_relation(rival, 'decisions') if rival.name < plan.name
            else execute and uplift.found_at(uplift.location_of(uplift.model_node(rival.name ~ '_decisions'))) %}
        {%- set is_listed = list and uplift.fetch_once('select 1 as found from ' ~ list ~ ' limit 1') %}
        {%- do own.append('select ' ~ uplift.as_text('unit_id') ~ ' as unit_id from ' ~ list ~ " where detail = 'picked'") if is_listed %}
        {%- set rounds = [round, under_way and uplift.text(under_way.round)] | select | list %}
        {%- if rounds and rival.audience %}
            {%- do own.append('select unit_id from (' ~ uplift.standing_history(rival) ~ ') as history where round in (' ~ rounds | join(', ') ~ ') and action <> '
                ~ uplift.text(control)) %}
        {%- endif %}
        {%- set outbid %}
            select theirs.unit_id
            from ({{ uplift.best_bids(plan, rival) }}) as theirs
            left join ({{ uplift.best_bids(plan, plan) }}) as ours on ours.unit_id = theirs.unit_id
            where theirs.net > greatest(coalesce(ours.net, 0), 0)
            {%- if round and rival.audience %} and not exists (select 1 from ({{ uplift.step(rival, 'history') }}) as history where round = {{ round }}){% endif %}
        {%- endset %}
        {%- do own.append(outbid) if (under_way if round else not (under_way or is_listed or rival.name < plan.name)) %}
        {%- do claims.append('select distinct unit_id from (' ~ own | join(' union all ') ~ ') as claimed') if own %}
    {%- endfor %}
    select unit_id
    from ({{ claims | join(' union all ') or uplift.literal_rows([], {'unit_id': 'text'}) }}) as claims
    group by unit_id
    having count(*) >= {{ plan.contact_cap }}
{% endmacro %}
