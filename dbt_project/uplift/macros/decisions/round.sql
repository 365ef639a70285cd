{# As JSON, the temporary tables that `uplift assign` creates in its own session, in order. The last holds the round.
   It supplies uplift_round_design, uplift_round_arms, uplift_round_waiting and, unless SQL can score, uplift_round_scores.
   Where the list names uplift_round_prices, it prices the bids of that select. #}
{% macro round_tables(experiment, frozen_name, comparator) %}
    {% set state = uplift.start_step(can_write=false) %}
    {% set select = uplift.round_rows(experiment, frozen_name, comparator) %}
    {{ return(tojson(dict(state.kept, uplift_round=select))) }}
{% endmacro %}


{# The rows to add to the history. `comparator` is a position in the frozen policy's list of policies. #}
{% macro round_rows(experiment, frozen_name, comparator) %}
    {% set plan = uplift.plans() | selectattr('name', 'eq', experiment) | first %}
    {% do uplift.step_relation(plan, 'units') %}
    {% set rules = {'policy': {'kind': 'none'}} %}
    {#- Nothing is known of a pilot's effects or outcomes, so only its fixed costs count. #}
    {% set pieces %}
        select
            {%- for name, type in uplift.score_pieces_columns().items() if name not in ('arm', 'option') %}
            {{ uplift.literal({'keeps_score': 'false', 'score_from': -1, 'score_to': 1}.get(name, 0), type) }} as {{ name }},
            {%- endfor %}
            arm,
            row_number() over (order by arm) - 1 as option
        from uplift_round_arms
        where arm <> {{ uplift.text(uplift.control_arm(plan)) }}
    {% endset %}
    {% set basis = {'economics': dict(uplift.economics(plan), guardrails=[]), 'pieces': pieces} %}
    {% set scores = 'select * from uplift_round_scores' if uplift.engine().runs_python or plan.assignments.dose
        else uplift.scored_in_sql(uplift.units_to_score(plan), uplift.frozen_models(plan, frozen_name or '')) %}
    {% if execute and frozen_name %}
        {% set settings = uplift.frozen_settings(plan, frozen_name) %}
        {% set rule, basis = uplift.load_frozen(plan, settings, frozen_name, scores) %}
        {% do rules.update({'policy': rule} if comparator is none else {'policy': rule, 'comparator': settings.policies[comparator]}) %}
    {% endif %}
    {% set basis, units = uplift.bound_to_eligible(plan, basis, is_drawn=true) %}
    {% for input in uplift.inputs_named_in(plan, plan.economics.eligible) if execute and input.unit %}
        {% for tie in uplift.tied_row_checks(input) %}
            {{ uplift.stop('Nothing was assigned: ' ~ tie.detail) }}
        {% endfor %}
    {% endfor %}
    {% set design, arms = 'select * from uplift_round_design', 'select * from uplift_round_arms' %}
    {% set basis, units = uplift.without_barred(plan, basis, units) %}
    {% set options = uplift.keep(uplift.priced_options(plan, basis, units)) %}
    {% set basis = uplift.with_limits(plan, basis, units) %}
    {% set declared = basis.further_limits | list %}
    {% set basis = dict(basis, further_limits=uplift.limits_after_exploration(basis, options, arms, design)) %}
    {% if rules.policy.kind == 'targeted' and (basis.further_limits or uplift.has_count_and_money(basis.economics)) %}
        {% set left = uplift.keep(uplift.limits_after_exploration_query(options, uplift.weighed_limits(plan, basis), arms, design)) %}
        {% do model.uplift_step.kept.update(uplift_round_prices=uplift.bids_of(plan, rules.policy, basis, units, options, left)) %}
        {% do basis.update(prices='select * from uplift_round_prices') %}
    {% endif %}
    {% set limits = uplift.weighed_limits(plan, basis) %}
    {% set limits_left = uplift.keep(uplift.limits_after_exploration_query(options, limits, arms, design)) %}
    {% set select %}
        select unit, bool_or(is_held_out) as is_held_out, bool_or(is_eligible) as is_eligible, bool_and(is_eligible) as has_every_arm, max(worth) as worth
        from ({{ options }}) as options
        group by unit
    {% endset %}
    {% set people = uplift.keep(select) %}
    {% set drawn_units %}
        select
            people.unit,
            people.is_held_out,
            people.is_eligible,
            people.has_every_arm,
            coalesce(policy_picks.arm, design.control) as policy_action,
            {{ 'coalesce(comparator_picks.arm, design.control)' if 'comparator' in rules else uplift.literal(none, 'text') }} as comparator_action
            {%- for name in ('enrolment', 'exploration', 'cohort', 'arm') %},
            {{ uplift.unit_draw(name ~ ':' ~ plan.name ~ ':', "design.round || ':' || " ~ uplift.as_text('people.unit')) }} as {{ name }}_draw
            {%- endfor %}
        from ({{ people }}) as people
        cross join ({{ design }}) as design
        {%- for name, rule in rules.items() %}
        left join (
            {#- Treating everybody means everybody. Whether the round then fits the limits is checked on its rows. #}
            {%- if name == 'comparator' and rule.kind == 'all' %}
            select * from ({{ options }}) as options where is_eligible and {{ uplift.is_wanted(rule) }}
            {%- else %}
            {{ uplift.picked_options(rule, basis, options, limits_left) }}
            {%- endif %}
        ) as {{ name }}_picks on {{ name }}_picks.unit = people.unit
        {%- endfor %}
    {% endset %}
    {% set actions = uplift.keep(uplift.round_actions_query(uplift.keep(drawn_units), arms, design)) %}
    {% set given = 'select options.* from (' ~ options ~ ') as options inner join (' ~ actions ~ ') as actions on actions.unit = options.unit and actions.action = options.arm' %}
    {% do model.uplift_step.kept.update(uplift_round_usage=uplift.round_usage(basis, given, declared, limits)) %}
    select
        design.round,
        {{ uplift.as_text('actions.unit') }} as unit_id,
        design.assigned_at,
        actions.action,
        actions.probability,
        coalesce(case when actions.cohort = 'ineligible' then units.uplift_barred end, actions.cohort) as cohort,
        actions.is_trainable,
        {{ uplift.literal(frozen_name, 'text') }} as policy_version,
        {{ 'actions.policy_action' if frozen_name else uplift.literal(none, 'text') }} as policy_action,
        {{ uplift.literal(rules.comparator.policy if 'comparator' in rules else none, 'text') }} as comparator,
        actions.comparator_action,
        coalesce(options.cost, 0) as expected_cost,
        coalesce(options.outcome_value, people.worth) as outcome_value,
        coalesce(options.fixed_charge, 0) as fixed_charge,
        coalesce(options.conversion_charge, 0) as conversion_charge,
        units.as_of,
        cast(design.format_version as integer) as format_version
        {{- ', ' ~ uplift.as_double('actions.action') ~ ' as dose' if plan.assignments.dose }}
        {%- for name in plan.columns %},
        units.{{ uplift.quote(name) }} as {{ uplift.quote(name ~ '_feature' if name | lower in uplift.history_columns() else name) }}
        {%- endfor %}
    from ({{ actions }}) as actions
    inner join ({{ people }}) as people on people.unit = actions.unit
    inner join ({{ units.sql }}) as units on units.uplift_unit = actions.unit
    left join ({{ options }}) as options on options.unit = actions.unit and options.arm = actions.action
    cross join ({{ design }}) as design
{% endmacro %}


{# A unit sits a round out while an earlier window of its own is open, or other experiments have it. `uplift_barred` says which. #}
{% macro without_barred(plan, basis, units) %}
    {% set select %}
        select units.*, case when waiting.unit_id is not null then 'window_open'{{ " when contested.unit_id is not null then 'contact_cap'" if plan.rivals }} end as uplift_barred
        from ({{ units.sql }}) as units
        left join uplift_round_waiting as waiting on waiting.unit_id = {{ uplift.as_text('units.unit_id') }}
        {%- if plan.rivals %}
        left join ({{ uplift.contested_units(plan, '(select round from uplift_round_design)') }}) as contested on contested.unit_id = {{ uplift.as_text('units.unit_id') }}
        {%- endif %}
    {% endset %}
    {% set economics = dict(basis.economics, eligible='uplift_barred is null and ' ~ basis.economics.eligible) %}
    {{ return((dict(basis, economics=economics), dict(units, sql=uplift.keep(select)))) }}
{% endmacro %}


{# The further limits, each with a select of what is `left` of it. #}
{% macro limits_after_exploration(basis, options, arms, design) %}
    {% set limits = [] %}
    {% for limit in basis.further_limits %}
        {% set uses = 'select arm, level_1 as level, amount_1 as amount, bound_1 as bound from ('
            ~ uplift.uses(basis, options ~ ' where is_eligible', [limit]) ~ ') as uses where bound_1 is not null' %}
        {% do limits.append(dict(limit, left=uplift.keep(uplift.bounds_after_exploration_query(uses, arms, design)))) %}
    {% endfor %}
    {{ return(limits) }}
{% endmacro %}


{# What the `given` options use of each limit. #}
{% macro round_usage(basis, given, further, overall) %}
    {%- for name, used in {'budget': 'sum(cost)', 'max_count': 'count(*)'}.items() %}
    {{ 'union all' if not loop.first }}
    select {{ uplift.literal(name, 'text') }} as name, {{ uplift.literal('', 'text') }} as level, {{ uplift.as_double(used) }} as used, max(limits.{{ name }}) as bound
    from ({{ given }}) as given
    cross join ({{ overall }}) as limits
    {%- endfor %}
    {%- for limit in further %}
    union all
    select {{ uplift.text(limit.name) }}, level_1, sum(amount_1), max(bound_1)
    from ({{ uplift.uses(basis, given, [limit]) }}) as uses
    where bound_1 is not null
    group by level_1
    {%- endfor %}
{% endmacro %}
