{# What was assigned, and what came of it. #}

{% macro history_columns() %}
    {{ return({
        'round': 'text', 'unit_id': 'text', 'assigned_at': 'timestamp', 'action': 'text', 'probability': 'double',
        'cohort': 'text', 'is_trainable': 'boolean', 'policy_version': 'text', 'policy_action': 'text',
        'comparator': 'text', 'comparator_action': 'text', 'expected_cost': 'double', 'outcome_value': 'double',
        'fixed_charge': 'double', 'conversion_charge': 'double', 'as_of': 'timestamp', 'format_version': 'integer',
    }) }}
{% endmacro %}


{# Only creates the table. It reads no other model, so the experiment itself can take it as its assignments. #}
{% macro history(plan) %}
    {#- dbt-spark's append wants a value for every column of the table, which gains one for each feature. #}
    {%- if target.type == 'spark' and is_incremental() %}
    select * from {{ this }} where false
    {%- else %}
    {{ uplift.literal_rows([], uplift.history_columns()) }}
    {%- endif %}
{% endmacro %}


{% macro confirmation(plan) %}
    {% set compared = uplift.step(plan, 'history') ~ " where comparator is not null and cohort in ('policy', 'comparator')" %}
    {% set as_assignments = {'model': plan.name ~ '_history', 'unit': 'unit_id', 'at': 'assigned_at', 'round': 'round'} %}
    {% set is_count = plan.outcome.aggregate.function == 'count' %}
    {% do uplift.step_relation(plan, 'spec') %}
    with comparisons as (
        select
            row_number() over (order by policy_version, comparator) as comparison,
            policy_version,
            comparator,
            count(*) as n_assigned
        from ({{ compared }}) as history
        group by policy_version, comparator
    ),

    observed as (
        select
            comparisons.comparison,
            history.unit_id as cluster,
            history.cohort = 'policy' as is_policy,
            history.policy_action <> history.comparator_action as differs,
            outcomes.outcome,
            {{ uplift.conversions_formula('outcomes.outcome', is_count | lower) }} as conversions,
            history.outcome_value,
            history.fixed_charge,
            history.conversion_charge
        from ({{ compared }}) as history
        inner join comparisons
            on comparisons.policy_version = history.policy_version and comparisons.comparator = history.comparator
        inner join ({{ uplift.event_outcomes(dict(plan, assignments=as_assignments), compared) }}) as outcomes
            on outcomes.unit_id = history.unit_id and outcomes.round = history.round
    )

    select
        comparisons.policy_version,
        comparisons.comparator,
        comparisons.n_assigned,
        readout.*,
        case
            when (select count(*) from observed where observed.comparison = readout.comparison) < n_assigned then 'incomplete'
            when profit_low > 0 then 'confirmed'
            when profit_high < 0 then 'refuted'
            else 'inconclusive'
        end as status,
        {{ uplift.built_at() }} as built_at
    from ({{ uplift.confirmation_readout_query('select * from observed') }}) as readout
    inner join comparisons on comparisons.comparison = readout.comparison
{% endmacro %}
