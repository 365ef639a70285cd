{# What the further outcomes add to an option's profit, and what each policy and the list do to them. #}

{% macro further_bases(plan) %}
    {% set bases = [] %}
    {% for further in plan.further if further.is_learned and not plan.further_outcome %}
        {% set basis = uplift.current_basis(uplift.of_outcome(plan, further)) %}
        {% do bases.append(dict(further, pieces=basis.pieces, scores=basis.scores)) %}
    {% endfor %}
    {{ return(bases) }}
{% endmacro %}


{# For each unit and arm, the `uplift` to expect in a further outcome, and the `effect` that was measured. #}
{% macro further_options(plan, basis, units, further) %}
    {%- set own = uplift.of_outcome(plan, further) %}
    {%- set economics = dict(own.economics, eligible=none) %}
    select unit, arm, uplift, effect
    from ({{ uplift.priced_options(own, dict(basis, economics=economics, pieces=further.pieces, scores=further.scores, score_column=none, rule_sql=none, further=[]), units) }}) as options
{% endmacro %}


{# Columns of `candidates`, which joins `further_options` as further_1 and so on. #}
{% macro further_amounts(basis) -%}
    {%- set amounts = {'other_gain': [], 'other_profit': [], 'delivery_cost': [], 'delivery_paid': []} %}
    {%- for further in basis.further %}
        {%- set uplift_column, effect = 'further_' ~ loop.index ~ '.uplift', 'further_' ~ loop.index ~ '.effect' %}
        {%- if further.kind == 'received' %}
            {%- set price = uplift.cost_by_arm(basis.economics.cost, 'on_delivery') %}
            {%- do amounts.delivery_cost.append(price ~ ' * least(greatest(' ~ uplift_column ~ ', 0), 1)') %}
            {%- do amounts.delivery_paid.append(price ~ ' * ' ~ effect) %}
        {%- elif further.value %}
            {%- do amounts.other_gain.append(uplift.literal(further.value, 'double') ~ ' * ' ~ uplift_column) %}
            {%- do amounts.other_profit.append(uplift.literal(further.value, 'double') ~ ' * ' ~ effect) %}
        {%- endif %}
    {%- endfor %}
    {%- for name, terms in amounts.items() %}{{ uplift.as_double(terms | join(' + ') or 0) }} as {{ name }}{{ ', ' if not loop.last }}{% endfor %}
{%- endmacro %}


{# The measured options with a further outcome's `effect` in the outcome's place, and nothing expected of it. #}
{% macro reported_options(plan, basis, units, options) %}
    {%- set own = uplift.of_outcome(plan, basis.reported) %}
    select
        {%- for name in uplift.priced_options_columns() %}
        {{ {'uplift': uplift.as_double(0), 'effect': 'reported.effect'}.get(name, 'options.' ~ uplift.quote(name)) }} as {{ uplift.quote(name) }}{{ ',' if not loop.last }}
        {%- endfor %}
    from ({{ options }}) as options
    inner join ({{ uplift.measured_scores(own, uplift.literal(none, 'bigint')) }}) as reported
        on {{ uplift.unit_key(plan, 'reported.') }} = options.unit and reported.arm = options.arm
{% endmacro %}


{# Totals for one round. They rest on the outcomes of the units that a policy would take, and on no model. #}
{% macro policy_outcomes(plan, listed, measured, limits) %}
    {%- for further in plan.further if further.kind == 'other' %}
    {%- set basis = dict(measured.basis, reported=further) %}
    {%- set options = uplift.keep(uplift.reported_options(plan, basis, measured.units, measured.options)) %}
    {{ 'union all' if not loop.first }}
    select
        policy,
        {{ uplift.text(further.name) }} as outcome,
        {{ uplift.text(further.source.label or further.name) }} as label,
        share_treated * audience_units as treated_units,
        {%- for end in ('', '_low', '_high') %}
        effect_per_unit{{ end }} * audience_units as effect{{ end }},
        {%- endfor %}
        {{ uplift.literal(further.value, 'double') }} as value,
        {{ uplift.built_at() }} as built_at
    from ({{ uplift.policy_amounts(plan, listed, dict(measured, basis=basis, options=options, cells=uplift.cells(options, limits)), limits) }}) as valued
    {%- endfor %}
{% endmacro %}


{% macro policy_outcomes_columns() %}
    {{ return(uplift.typed(text='policy outcome label', double='treated_units effect effect_low effect_high value', timestamp='built_at')) }}
{% endmacro %}


{# For each treated unit, the list does what the policy that made it does. #}
{% macro list_outcomes(plan) %}
    {%- set rule, frozen = uplift.listed_rule(plan) %}
    {%- set valued = uplift.literal_rows(rule.outcomes or [], uplift.policy_outcomes_columns()) if frozen else uplift.step(plan, 'policy_outcomes') %}
    select
        'list' as policy, outcome, label, listed.units as treated_units,
        {%- for end in ('', '_low', '_high') %}
        coalesce(effect{{ end }} / nullif(treated_units, 0), 0) * listed.units as effect{{ end }},
        {%- endfor %}
        value, {{ uplift.built_at() }} as built_at
    from ({{ valued }}) as valued
    cross join (select count(*) as units from ({{ uplift.step(plan, 'decisions') }}) as decisions where detail = 'picked') as listed
    where policy = {{ uplift.text(rule.policy) }}
{% endmacro %}


{% macro list_outcomes_columns() %}
    {{ return(uplift.policy_outcomes_columns()) }}
{% endmacro %}


{% macro outcome_words(plan) %}
    {% set changes = [] %}
    {% for row in (uplift.fetch_once(uplift.step(plan, 'list_outcomes') ~ ' where treated_units > 0 order by outcome') if 'list_outcomes' in plan.parts else []) %}
        {% do changes.append('"' ~ row.label ~ '" by ' ~ ('{:+,.0f}' if row.effect | abs >= 10 else '{:+.2g}').format(row.effect | float)) %}
    {% endfor %}
    {{ return(' The list is expected to change ' ~ changes | join(', ') ~ '.' if changes else '') }}
{% endmacro %}
