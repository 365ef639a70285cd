{# What was assigned, and what came of it. #}

{% macro history_columns() %}
    {{ return({
        'round': 'text', 'unit_id': 'text', 'assigned_at': 'timestamp', 'action': 'text', 'probability': 'double',
        'cohort': 'text', 'is_trainable': 'boolean', 'policy_version': 'text', 'policy_action': 'text',
        'comparator': 'text', 'comparator_action': 'text', 'expected_cost': 'double', 'outcome_value': 'double',
        'fixed_charge': 'double', 'conversion_charge': 'double', 'as_of': 'timestamp', 'format_version': 'integer',
    }) }}
{% endmacro %}


{# Creates the table, and under `--defer` copies production's rounds. It reads no other model, so the experiment itself can take it as its assignments. #}
{% macro history(plan) %}
    {%- set own, production = execute and load_relation(this), uplift.is_building() and uplift.found_at(uplift.deferred_location(model.name)) %}
    {%- if production %}
    {{ uplift.rows_missing_from('select * from ' ~ production, 'select * from ' ~ this, ['round']) if own else 'select * from ' ~ production }}
    {%- elif own %}
    {#- An append may want a value for every column of the table, which gains one for each feature. #}
    select * from {{ this }} where false
    {%- else %}
    {{ uplift.literal_rows([], uplift.history_columns()) }}
    {%- endif %}
{% endmacro %}


{# Without the rounds that `uplift void` has withdrawn. The select ends in a condition. #}
{% macro standing_history(plan) -%}
    {%- set history = uplift.step(plan, 'history') -%}
    {{ history }} where round not in (select round from ({{ history }}) as history where cohort = 'void')
{%- endmacro %}


{# A condition on the assignments' rows, where they come from a history, that leaves its withdrawn rounds out. #}
{% macro is_not_void(declared, round, time) %}
    {% set node = uplift.model_node(declared.model) or uplift.model_node(declared.model, 'uplift') if uplift.is_building() and declared.model %}
    {% set conditions = ['true'] %}
    {% for history in (uplift.histories_behind({'depends_on': {'nodes': [node.unique_id]}}) if node else []) %}
        {% for void in uplift.fetch_once('select round, ' ~ uplift.as_text('assigned_at') ~ ' as assigned_at from ' ~ history ~ " where cohort = 'void' order by round") %}
            {% do conditions.append(round ~ ' is distinct from ' ~ uplift.text(void.round) if round else time ~ ' is distinct from ' ~ uplift.literal(void.assigned_at, 'timestamp')) %}
        {% endfor %}
    {% endfor %}
    {{ return(conditions | join(' and ')) }}
{% endmacro %}


{% macro confirmation(plan) %}
    {% set compared = uplift.standing_history(plan) ~ " and comparator is not null and cohort in ('policy', 'comparator')" %}
    {% set as_assignments = {'model': plan.name ~ '_history', 'unit': 'unit_id', 'at': 'assigned_at', 'round': 'round'} %}
    {% do uplift.step_relation(plan, 'spec') %}
    {#- dbt wants to know at parse time of each table that a frozen policy may name. #}
    {% for outcome in uplift.measured_outcomes(plan) if outcome.at %}
        {% do uplift.input_relation(outcome), outcome.id_map and uplift.input_relation(outcome.id_map) %}
    {% endfor %}
    {% set select %}
        select
            row_number() over (order by policy_version, comparator) as comparison,
            policy_version,
            comparator,
            count(*) as n_assigned
        from ({{ compared }}) as history
        group by policy_version, comparator
    {% endset %}
    {% set comparisons = uplift.keep(select) %}
    {% set select %}
        select
            comparisons.comparison,
            history.unit_id as cluster,
            history.cohort = 'policy' as is_policy,
            history.policy_action <> history.comparator_action as differs,
            outcomes.outcome,
            outcomes.conversions,
            history.outcome_value,
            history.fixed_charge - outcomes.other_profit as fixed_charge,
            history.conversion_charge
        from ({{ compared }}) as history
        inner join ({{ comparisons }}) as comparisons
            on comparisons.policy_version = history.policy_version and comparisons.comparator = history.comparator
        inner join (
            {%- for (outcome, others), versions in uplift.frozen_outcomes(plan) %}
            {%- set rounds = 'select unit_id, round, assigned_at from (' ~ compared ~ ' and policy_version in (' ~ (versions | join(', ') or 'null') ~ ')) as history' %}
            {%- set measured, worth = [rounds], [uplift.as_double(0)] %}
            {%- for each in [outcome] + others %}
                {%- set name = 'outcome' if loop.first else 'uplift_outcome_' ~ loop.index %}
                {%- do measured.append(uplift.with_outcome(dict(plan, assignments=as_assignments, outcome=dict(each, window_column=none, censored=false)), measured[-1], rounds, name)) %}
                {%- do worth.append(uplift.literal(each.value, 'double') ~ ' * ' ~ name) if not loop.first %}
            {%- endfor %}
            {{ 'union all' if not loop.first }}
            select
                unit_id, round, outcome, {{ worth | join(' + ') }} as other_profit,
                {{ uplift.conversions_formula('outcome', (outcome.aggregate.function == 'count') | lower) }} as conversions
            from ({{ measured[-1] }}) as measured
            where outcome + {{ worth | join(' + ') }} is not null
            {%- endfor %}
        ) as outcomes
            on outcomes.unit_id = history.unit_id and outcomes.round = history.round
    {% endset %}
    {% set observed = uplift.keep(select) %}
    select
        comparisons.policy_version,
        comparisons.comparator,
        comparisons.n_assigned,
        readout.*,
        case
            when (select count(*) from ({{ observed }}) as observed where observed.comparison = readout.comparison) < n_assigned then 'incomplete'
            when profit_low > 0 then 'confirmed'
            when profit_high < 0 then 'refuted'
            else 'inconclusive'
        end as status,
        {{ uplift.built_at() }} as built_at
    from ({{ uplift.confirmation_readout_query(observed) }}) as readout
    inner join ({{ comparisons }}) as comparisons on comparisons.comparison = readout.comparison
{% endmacro %}


{% macro confirmation_columns() %}
    {{ return(uplift.typed(
        text='policy_version comparator scope status', bigint='n_assigned n_policy n_comparator',
        double='effect effect_low effect_high profit profit_low profit_high p_value', timestamp='built_at',
    )) }}
{% endmacro %}


{# Each outcome that was frozen and the others that had a value, with the names of its policies as SQL. Today's comes first, even if it has none. #}
{% macro frozen_outcomes(plan) %}
    {% set select = 'select name, outcome, settings from ' ~ uplift.policy_store() ~ ' where experiment = ' ~ uplift.text(plan.name) ~ ' order by name' %}
    {% set outcomes, versions = [(plan.outcome, [])], [[]] %}
    {% for row in (uplift.fetch(select) if uplift.is_building() else []) %}
        {% set others = [] %}
        {% for further in fromjson(row.settings).further or [] if further.value %}
            {% set today = plan.further | selectattr('name', 'eq', further.name) | map(attribute='source') | first %}
            {% do others.append(uplift.readable_outcome(dict(plan, outcome=today or plan.outcome), further.source, may_be_renamed=today is defined)) %}
        {% endfor %}
        {% set outcome = (uplift.readable_outcome(plan, fromjson(row.outcome) if row.outcome else plan.outcome), others) %}
        {% if not outcome[0] or none in others %}
            {% do log('[uplift] An outcome that "' ~ row.name ~ '" of ' ~ plan.name ~ ' was frozen with is in no table of events any more, so it has no confirmation.', info=true) %}
        {% elif outcome in outcomes %}
            {% do versions[outcomes.index(outcome)].append(uplift.text(row.name)) %}
        {% else %}
            {% do outcomes.append(outcome) %}
            {% do versions.append([uplift.text(row.name)]) %}
        {% endif %}
    {% endfor %}
    {{ return(zip(outcomes, versions) | list) }}
{% endmacro %}


{# The frozen outcome on its own table or, if that was renamed since, on today's. #}
{% macro readable_outcome(plan, frozen, may_be_renamed=true) %}
    {% set today, tables = plan.outcome, [] %}
    {% set reading = {'epoch': today.epoch, 'key': today.key, 'id_map': today.id_map} %}
    {% if (frozen.model, frozen.source) == (today.model, today.source) %}
        {% do tables.append(dict(frozen, **reading)) %}
    {% else %}
        {% for node in graph.nodes.values() | list + graph.sources.values() | list
            if [node.source_name, node.name] == frozen.source or (node.name == frozen.model and node.resource_type in ('model', 'seed', 'snapshot')) %}
            {% do tables.extend([dict(frozen, location=uplift.location_of(node), id_map=today.id_map)] if uplift.found_at(uplift.location_of(node)) else []) %}
        {% endfor %}
    {% endif %}
    {% for outcome in tables + [dict(frozen, model=today.model, source=today.source, unit=today.unit, at=today.at, **reading)] * (may_be_renamed | int) if frozen.at %}
        {% if not uplift.unmet_needs(outcome, [(outcome.unit, 'an id'), (outcome.at, 'a time'), (outcome.aggregate.column, 'a number')]) %}
            {{ return(outcome) }}
        {% endif %}
    {% endfor %}
    {{ return(none) }}
{% endmacro %}
