{# What each policy earns on the audience, and how sure the evidence makes that. #}

{# What the policy tree learns from: the expected gain and cost of each arm, for about 30,000 units. #}
{% macro tree_sample(plan) %}
    {% set size = [uplift.count_units(plan), 1] | max %}
    {#- Many units are thinned by a quick hash, and few by one that is the same on every warehouse. #}
    {% set sample = uplift.one_in(size // 30000) if uplift.is_large(plan, size) else uplift.unit_draw('tree:', 'unit_id') ~ ' * ' ~ size ~ ' < 30000' %}
    {% set basis = dict(uplift.evaluated_basis(plan), sample=sample) %}
    select
        {{ uplift.as_text('sampled.unit_id') }} as unit_id,
        sampled.round,
        {{ 'sampled.fold' if uplift.is_cross_fitted(plan) else uplift.literal(none, 'integer') }} as fold,
        measured.arm,
        measured.gain,
        measured.cost,
        measured.sampling_weight,
        measured.is_eligible
    from ({{ uplift.priced_options(plan, basis, uplift.measured_units(plan)) }}) as measured
    inner join ({{ uplift.deciding_evidence(plan) }} and {{ sample }}) as sampled
        on sampled.arm = measured.arm and {{ uplift.unit_key(plan, 'sampled.') }} = measured.unit
    where measured.is_scored
{% endmacro %}


{% macro tree_sample_columns() %}
    {{ return(uplift.typed(text='unit_id round arm', integer='fold', double='gain cost sampling_weight', boolean='is_eligible')) }}
{% endmacro %}


{% macro policy(plan) %}
    {% set basis, units = uplift.bound_to_eligible(plan, uplift.current_basis(plan)) %}
    {% do uplift.guard_limits(plan, uplift.treated_arms(plan) | map(attribute='arm') | list) %}
    {% set basis = uplift.with_limits(plan, basis, units, 'prices') %}
    {% set options = uplift.options_of(plan, basis, units, is_reused=uplift.has_limits(basis.economics) or not basis.has_one_arm) %}
    {% set limits = uplift.weighed_limits(plan, basis) %}
    {% set listed = {'basis': basis, 'units': units, 'options': options, 'cells': uplift.cells(options, limits)} %}

    {% set basis, units = uplift.measured_basis(plan, basis), uplift.measured_units(plan) %}
    {% do basis.update({} if basis.has_one_arm else {'cluster': uplift.paired_cluster(plan)}) %}
    {% set basis = uplift.with_limits(plan, basis, units, 'prices') %}
    {% set options = uplift.options_of(plan, basis, units, is_reused=not basis.has_one_arm) %}
    {% set measured = {'basis': basis, 'units': units, 'options': options, 'cells': uplift.reused(plan, 'known_cells') or uplift.cells(options, limits)} %}

    {% set named = uplift.named_policies(plan, listed.basis) %}
    {% do listed.update(named=named, rooms=uplift.blanket_rooms(listed.basis, listed.options), picks=uplift.keep(uplift.cells_by_policy(plan, named, listed, limits))) %}
    {% do uplift.add_part('policy', uplift.valued_policies(plan, listed, measured, limits)) %}
    {% do uplift.add_part('policy_outcomes', uplift.policy_outcomes(plan, listed, measured, limits)) if 'policy_outcomes' in plan.parts %}
    {% do uplift.add_part('spend_curve', uplift.spend_curve(plan, listed, measured, limits)) if 'spend_curve' in plan.parts %}
    {{ uplift.all_parts() }}
{% endmacro %}


{% macro cells(options, limits) %}
    {{ return(uplift.keep(uplift.option_cells_query(options, limits))) }}
{% endmacro %}


{# The cells of the options that a policy takes, of the `listed` or the `measured` units. #}
{% macro picked_cells(plan, rule, population, limits) %}
    {% set basis = population.basis %}
    {% if rule.rule_sql %}
        {% set ruled = dict(basis, rule_sql=(basis.is_measured and rule.held_out_sql) or rule.rule_sql, sample=uplift.one_in(uplift.sampling_step(plan, rule, basis))) %}
        {% set named = 'select * from (' ~ uplift.priced_options(plan, ruled, population.units) ~ ') as options where is_named' %}
        {{ return(uplift.cells(uplift.reported_options(plan, basis, population.units, named) if basis.reported
            else named if basis.is_measured or not basis.further_limits else uplift.trimmed_at_random(basis, uplift.keep(named ~ ' and is_eligible')), limits)) }}
    {% elif basis.is_measured and basis.further_limits %}
        {#- Of two options with one gain, the list takes the one with the lower tolls, so the evidence must too. #}
        {% set tolled = uplift.tolled(basis, uplift.uses(basis, population.options, basis.further_limits), basis.further_limits) %}
        {{ return(uplift.cells('select options.* from (' ~ population.options ~ ') as options inner join (' ~ tolled
            ~ ') as tolled on tolled.unit = options.unit and tolled.option = options.option where options.gain > 0 and (tolled.merit > 0 or tolled.net >= tolled.gain)', limits)) }}
    {% elif basis.is_measured and uplift.has_limits(basis.economics) %}
        {#- Under a limit, a unit may get any arm that gains. #}
        {{ return(population.cells ~ ' where gain > 0') }}
    {% elif uplift.must_choose(rule, basis) %}
        {{ return(uplift.cells(uplift.picked_options(rule, basis, population.options, limits), limits)) }}
    {% endif %}
    {{ return(uplift.picked_options(rule, basis, population.cells, limits)) }}
{% endmacro %}


{# How many units one stands for. #}
{% macro sampling_step(plan, rule, basis) %}
    {% if not rule.is_sampled %}
        {{ return(1) }}
    {% endif %}
    {% set units = uplift.count_listed(plan) if plan.audience and not basis.is_measured else uplift.count_units(plan) %}
    {{ return([units // 1000000, 1] | max) }}
{% endmacro %}


{% macro count_listed(plan) %}
    {{ return(uplift.fetch_once('select ' ~ uplift.unit_count(uplift.decided_units(plan)) ~ ' as n') | sum(attribute='n') | int) }}
{% endmacro %}


{% macro cells_by_policy(plan, named, population, limits) %}
    select *, 0 as source, 1 as stands_for from ({{ population.cells }}) as cells where false
    {%- for rule in named %}
    union all
    select *, {{ rule.source }} as source, {{ uplift.sampling_step(plan, rule, population.basis) }} as stands_for from ({{ uplift.picked_cells(plan, rule, population, limits) }}) as cells
    {{ 'where is_out_of_sample' if rule.kind != 'rule' }}
    {%- endfor %}
{% endmacro %}


{% macro policy_rows(named) %}
    {{ return(uplift.literal_rows(named, uplift.typed(integer='experiment', bigint='source', text='policy kind rule_sql'))) }}
{% endmacro %}


{% macro policy_amounts(plan, listed, measured, limits) %}
    {%- set is_reported, given = measured.basis.reported is defined, [] %}
    {%- for cells in (listed.cells, listed.picks) %}
        {%- set names = uplift.option_cells_columns() | list + ([] if loop.first else ['source', 'stands_for']) %}
        {%- do given.append('select ' ~ names | join(', ') | replace(' uplift,', ' ' ~ uplift.as_double(0) ~ ' as uplift,') ~ ' from (' ~ cells ~ ') as cells' if is_reported else cells) %}
    {%- endfor %}
    {{ uplift.policy_values_query(given[0], given[1], measured.cells, uplift.cells_by_policy(plan, listed.named, measured, limits), listed.basis.pieces,
        uplift.policy_rows(listed.named), limits, uplift.standards(plan, is_reported), listed.rooms) }}
{% endmacro %}


{% macro valued_policies(plan, listed, measured, limits) %}
    {%- set basis, policies, valued = listed.basis, uplift.policy_rows(listed.named), uplift.policy_amounts(plan, listed, measured, limits) %}
    select
        {%- for name in uplift.policy_values_columns() if name != 'robustness_value' %}
        valued.{{ name }},
        {%- endfor %}
        {{ 'valued.robustness_value' if plan.observational else uplift.literal(none, 'double') }} as robustness_value,
        policies.rule_sql,
        max(case when is_recommended then {{ uplift.recommendation() }} end) over () as recommendation,
        {{ uplift.valuation_columns(plan, basis) }}
    from ({{ valued }}) as valued
    left join ({{ policies }}) as policies on policies.policy = valued.policy
{% endmacro %}


{% macro policy_columns() %}
    {{ return({
        'policy': 'text', 'kind': 'text', 'arm': 'text', 'share_treated': 'double', 'cost_per_unit': 'double',
        'effect_per_unit': 'double', 'effect_per_unit_low': 'double', 'effect_per_unit_high': 'double',
        'profit_per_unit': 'double', 'profit_per_unit_low': 'double', 'profit_per_unit_high': 'double',
        'best_blanket': 'text', 'advantage_per_unit': 'double', 'advantage_per_unit_low': 'double', 'advantage_per_unit_high': 'double',
        'is_within_limits': 'boolean', 'kept_share': 'double', 'is_recommended': 'boolean', 'recommendation': 'text', 'rule_sql': 'text',
        'robustness_value': 'double', 'effect_shift': 'double', 'profit_shift': 'double',
        'n_units': 'bigint', 'audience_units': 'bigint', 'model': 'text', 'model_version': 'integer', 'built_at': 'timestamp',
    }) }}
{% endmacro %}


{% macro spend_curve(plan, listed, measured, limits) %}
    {% set cells, steps = measured.cells ~ ' where is_out_of_sample', [] %}
    {% if listed.basis.has_one_arm %}
        {% do steps.extend([uplift.single_steps_query(listed.cells), uplift.single_steps_query(cells)]) %}
    {% else %}
        {% for options in (uplift.thinned_options(plan, listed.options), measured.options) %}
            {% do steps.append(uplift.keep(uplift.upgrade_steps_query('select * from (' ~ options ~ ') as options where is_out_of_sample', limits))) %}
        {% endfor %}
    {% endif %}
    select *, {{ uplift.valuation_columns(plan, listed.basis) }}
    from ({{ uplift.spend_curve_query(steps[0], steps[1], cells, limits, uplift.standards(plan)) }}) as curve
{% endmacro %}


{# Ordering each unit's options is slow, and 300,000 units draw the curve of millions to within a fraction of a percent. #}
{% macro thinned_options(plan, options) %}
    {% set step = uplift.count_listed(plan) // 300000 %}
    {% if step < 2 %}
        {{ return(options) }}
    {% endif %}
    {% set sampled = 'select * from (' ~ options ~ ') as options where ' ~ uplift.one_in(step, 'unit') %}
    {% set scale = uplift.count_rows(options) / [uplift.count_rows(sampled), 1] | max %}
    {{ return('select ' ~ uplift.all_but('sampling_weight', uplift.priced_options_columns(), 'options')
        ~ ', sampling_weight * ' ~ uplift.literal(scale, 'double') ~ ' as sampling_weight from (' ~ sampled ~ ') as options') }}
{% endmacro %}


{% macro spend_curve_columns() %}
    {{ return(dict(
        uplift.typed(
            integer='point', double='share_treated spend effect effect_low effect_high profit profit_low profit_high',
            boolean='is_expected_to_gain is_peak', bigint='audience_units', text='model',
        ),
        model_version='integer', built_at='timestamp',
    )) }}
{% endmacro %}


{# A unit's several options share their noise. Millions of units are pooled, which moves a standard error by about 0.5%. #}
{% macro paired_cluster(plan) %}
    {{ return('abs(' ~ uplift.spelt('quick_hash', 'evidence.cluster') ~ ' % 20000)' if uplift.count_units(plan) > 1000000 else 'evidence.cluster') }}
{% endmacro %}


{# A score in pieces is cut where its own outcomes look best. Neighbouring cuts are much alike, so few count. #}
{% macro standards(plan, is_measured=false) %}
    select
        0 as experiment,
        {{ (plan.economics.value is not none) | lower }} as has_value,
        {{ plan.policy.require_proof | lower }} as require_proof,
        {{ is_measured | lower }} as is_measured,
        (select avg(instability) from ({{ uplift.step(plan, 'arms') }}) as arms) as instability,
        {{ uplift.as_double('least(max(case when keeps_score then 1 else piece + 1 end), 8)') }} as cuts
    from ({{ uplift.step(plan, 'score_pieces') }}) as pieces
{% endmacro %}


{# The policies to value beside the blanket ones. #}
{% macro named_policies(plan, basis) %}
    {% set policies = [{'policy': 'targeted', 'kind': 'targeted'}] if basis.model else [] %}
    {% set tree = uplift.step(plan, 'tree') if 'tree' in plan.steps %}
    {#- A tree that is only shown is valued on about a million units, which spares a join of all. #}
    {% set is_sampled = plan.policy.follow != 'tree' and not basis.further_limits %}
    {#- Where dbt runs no Python, the stored tree may have been grown for other economics. #}
    {% for row in (uplift.fetch(tree) if tree and uplift.is_building() else []) if row.declaration_hash == plan.declaration_hash %}
        {% do policies.append({'policy': 'tree', 'kind': 'tree', 'rule_sql': row.rule_sql, 'held_out_sql': row.held_out_sql, 'is_sampled': is_sampled}) %}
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
    {{ uplift.literal(basis.model or none, 'text') }} as model,
    (select max(model_version) from ({{ uplift.step(plan, 'arms') }}) as arms) as model_version,
    {{ uplift.built_at() }} as built_at
{%- endmacro %}


{# Said of the recommended row. #}
{% macro recommendation() -%}
    case valued.kind
        when 'targeted' then 'Target: it is expected to earn more than the best blanket rule, ' || best_blanket || '.'
        when 'none' then 'Treat nobody.'
        when 'all' then 'Treat everybody with ' || arm || '.'
        else 'Treat a random share with ' || arm || ', as far as the limits allow.'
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
