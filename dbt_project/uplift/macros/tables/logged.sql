{# One row per unit and round: its first assignment, and why it is left out if it is. #}
{% macro first_assignments(plan, has_distinct_ids=false) %}
    {% set declared = plan.assignments %}
    {% set rows, treatment = uplift.log_rows(plan), 'dose' if declared.dose else 'arm' %}
    {% set values = ['arm', 'stratum', 'cluster_id', 'logged_probability', 'split_key'] + (['dose'] if declared.dose else []) + uplift.carried_columns(plan).values() | list %}
    {% set columns = (['unit_id', 'round', 'assigned_at'] + values) | join(', ') %}
    {% set required = ['unit_id', 'arm', 'round', 'stratum', 'split_key'] + (['assigned_at'] if declared.at else []) %}

    {%- if has_distinct_ids %}
    with units as (select {{ columns }}, 1 as log_rows, false as is_in_two_arms, 1 as identical_rows from ({{ rows }}) as log_rows)
    {%- else %}
    with repeated as (
        select unit_id as repeated_id, round as repeated_round
        from ({{ rows }}) as log_rows
        group by unit_id, round
        having count(*) > 1
    ),

    {#- Only repeated units pay for the sort. #}
    repeats as (
        select
            {{ columns }},
            count(*) over unit_rows as log_rows,
            min({{ treatment }}) over unit_rows <> max({{ treatment }}) over unit_rows as is_in_two_arms,
            count(*) over (partition by unit_id, round, {{ values | join(', ') }}) as identical_rows,
            row_number() over (partition by unit_id, round order by assigned_at nulls first, {{ values | join(', ') }}) as position
        from ({{ rows }}) as log_rows
        inner join repeated on repeated_id = unit_id and repeated_round = round
        window unit_rows as (partition by unit_id, round)
    ),

    units as (
        select {{ columns }}, 1 as log_rows, false as is_in_two_arms, 1 as identical_rows
        from ({{ rows }}) as log_rows
        where not exists (select 1 from repeated where repeated_id = unit_id and repeated_round = round)
        union all
        select {{ columns }}, log_rows, is_in_two_arms, identical_rows
        from repeats
        where position = 1
    )
    {%- endif %}

    select
        {{ columns | replace(', split_key', '') }},
        {{ uplift.unit_hash('split:' ~ plan.split.seed ~ ':', 'split_key') }} as split_hash,
        log_rows,
        case
            when is_in_two_arms then 'two_arms'
            {%- if not declared.at %}
            when identical_rows < log_rows then 'rows_disagree'
            {%- endif %}
            when {{ required | join(' is null or ') }} is null then 'incomplete'
            {%- if declared.weight %}
            when not coalesce({{ uplift.carried_number(plan, declared.weight) }} > 0, false) then 'bad_weight'
            {%- endif %}
            {%- if declared.probability %}
            when logged_probability is null or not logged_probability between 0 and 1 then 'bad_probability'
            when logged_probability in (0, 1) then 'not_randomised'
            {%- endif %}
        end as exclusion
    from units
{% endmacro %}


{# The raw log under the engine's names. #}
{% macro log_rows(plan) %}
    {%- set declared, columns = plan.assignments, uplift.input_columns(plan.assignments) %}
    {%- set arm, unit = uplift.column(columns, declared.arm), uplift.column(columns, declared.unit) %}
    {%- set dose, labels = uplift.finite(uplift.number(arm)) if declared.dose else none, {} %}
    {%- for role, name in {'round': declared.round, 'strata': declared.strata, 'cluster': declared.cluster, 'by': plan.split.by}.items() if name %}
        {%- set column = uplift.column(columns, name) %}
        {%- set is_zoned = column.kind == 'zoned time' %}
        {%- do labels.update({role: uplift.as_text(uplift.in_utc(column, plan.time_zone)) if is_zoned else uplift.label(column)}) %}
    {%- endfor %}
    {%- set time = uplift.in_utc(uplift.column(columns, declared.at), plan.time_zone) if declared.at else uplift.literal(none, 'timestamp') %}
    {%- set stratum = [labels.strata, uplift.period_name(time, declared.period, plan.time_zone) if declared.period] | select %}
    select
        {{ uplift.unit_id(unit) }} as unit_id,
        {{ labels.round or "''" }} as round,
        {{ time }} as assigned_at,
        uplift_arm as arm,
        {{- ' ' ~ dose ~ ' as dose,' if dose }}
        {{ stratum | join(" || ', ' || ") or "''" }} as stratum,
        {{ labels.cluster or (uplift.label(unit) if declared.round or declared.weight else uplift.literal(none, 'text')) }} as cluster_id,
        {{ uplift.as_double(uplift.column(columns, declared.probability).sql if declared.probability else 'null') }} as logged_probability,
        {{ labels.cluster or labels.by or uplift.unit_id(unit) }} as split_key
        {%- for name, carried in uplift.carried_columns(plan).items() %},
        {{ uplift.column(columns, name).sql }} as {{ carried }}
        {%- endfor %}
    from {{ uplift.input_rows(declared) }}
    left join ({{ uplift.dose_halves(declared, dose) if dose else uplift.arm_names(declared, arm) }}) as arm_names
        on uplift_logged_arm = {{ dose or arm.sql }}
    where {{ uplift.is_not_void(declared, labels.round, time) }}
{% endmacro %}


{# Spellings that differ only in case or outer spaces are one arm, named as declared or else as most often logged. #}
{% macro arm_names(declared, arm) %}
    select
        uplift_logged_arm,
        case lower(spelling)
            when '' then null
            {%- for name in declared.arms or [declared.control] %}
            when lower({{ uplift.text(name) }}) then {{ uplift.text(name) }}
            {%- endfor %}
            else first_value(spelling) over (partition by lower(spelling) order by uses desc, spelling)
        end as uplift_arm
    from (
        select {{ arm.sql }} as uplift_logged_arm, trim({{ uplift.label(arm) }}) as spelling, count(*) as uses
        from {{ uplift.input_rows(declared) }}
        group by {{ arm.sql }}
    ) as spellings
{% endmacro %}
