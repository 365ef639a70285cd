{# The rows that `uplift assign` adds to the history, in its own session. It supplies the tables uplift_round_design,
   uplift_round_arms and on DuckDB uplift_round_scores, and for a pilot uplift_round_pieces.
   `comparator` is a position in the frozen policy's list of policies. #}
{% macro round_rows(experiment, frozen_name=none, comparator=none) %}
    {% set plan = uplift.plans() | selectattr('name', 'eq', experiment) | first %}
    {% do uplift.step_relation(plan, 'units') %}
    {% set stored = 'select name, settings from (' ~ uplift.frozen_row(plan, frozen_name or '') ~ ') as frozen' %}
    {% set rules = {'policy': {'kind': 'none'}} %}
    {% set basis = {'economics': plan.economics, 'pieces': 'select * from uplift_round_pieces'} %}
    {% set scores = 'select * from uplift_round_scores' if target.type == 'duckdb' else uplift.frozen_scores(plan, uplift.frozen_row(plan, frozen_name or '')) %}
    {% if execute and frozen_name %}
        {% set row = uplift.fetch(stored)[0] %}
        {% set rule, basis = uplift.thawed(plan, row, scores) %}
        {% do rules.update(policy=rule) %}
        {% do rules.update({} if comparator is none else {'comparator': fromjson(row.settings).policies[comparator]}) %}
    {% endif %}
    {% set basis, units = uplift.bound_to_eligible(plan, basis, is_drawn=true) %}
    {% for input in uplift.inputs_named_in(plan, plan.economics.eligible) if execute and input.unit %}
        {% for tie in uplift.tied_row_checks(input) %}
            {{ uplift.stop('Nothing was assigned: ' ~ tie.detail) }}
        {% endfor %}
    {% endfor %}
    {% set options, limits = 'select * from options', 'select * from round_limits' %}
    {% set design, arms = 'select * from uplift_round_design', 'select * from uplift_round_arms' %}
    {{ uplift.options_and_limits(plan, basis, units) }},

    round_limits as ({{ uplift.limits_after_exploration_query(options, 'select * from limits', arms, design) }}),

    {%- for name, rule in rules.items() %}

    {{ name }}_picks as (
        {#- Treating everybody means everybody. Whether the round then fits the limits is checked on its rows. #}
        {%- if name == 'comparator' and rule.kind == 'all' %}
        select * from options where is_eligible and {{ uplift.is_wanted(rule) }}
        {%- else %}
        {{ uplift.picked_options(rule, basis, options, limits) }}
        {%- endif %}
    ),
    {%- endfor %}

    people as (
        select unit, bool_or(is_held_out) as is_held_out, bool_or(is_eligible) as is_eligible, bool_and(is_eligible) as has_every_arm, max(worth) as worth
        from options
        group by unit
    ),

    drawn_units as (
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
        from people
        cross join ({{ design }}) as design
        {%- for name in rules %}
        left join {{ name }}_picks on {{ name }}_picks.unit = people.unit
        {%- endfor %}
    ),

    actions as ({{ uplift.round_actions_query('select * from drawn_units', arms, design) }})

    select
        design.round,
        {{ uplift.as_text('actions.unit') }} as unit_id,
        design.assigned_at,
        actions.action,
        actions.probability,
        actions.cohort,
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
        cast(design.format_version as integer) as format_version,
        limits.budget as uplift_budget,
        limits.max_count as uplift_max_count
        {%- for name in plan.columns %},
        units.{{ uplift.quote(name) }} as {{ uplift.quote(name ~ '_feature' if name | lower in uplift.history_columns() else name) }}
        {%- endfor %}
    from actions
    inner join people on people.unit = actions.unit
    inner join ({{ units.sql }}) as units on units.uplift_unit = actions.unit
    left join options on options.unit = actions.unit and options.arm = actions.action
    cross join ({{ design }}) as design
    cross join limits
{% endmacro %}
