{# The select `units` with each one's outcome as the column `name`, NULL while it is not known. `keys` is a cheaper select
   of the same units. A capped outcome also has `uplift_uncapped_<name>`. #}
{% macro with_outcome(plan, units, keys=none, name='outcome') %}
    {%- if not plan.outcome.cap %}
    {{ uplift.with_measure(plan, units, keys, name) }}
    {%- else %}
    {%- set whole = 'uplift_uncapped_' ~ name.removeprefix('uplift_') %}
    {%- set cap = uplift.literal(uplift.declared_cap(plan, keys or units), 'double') %}
    select units.*, case when {{ whole }} > {{ cap }} then {{ cap }} else {{ whole }} end as {{ name }}
    from ({{ uplift.with_measure(plan, units, keys, whole) }}) as units
    {%- endif %}
{% endmacro %}


{% macro declared_cap(plan, units) %}
    {% set cap = plan.outcome.cap %}
    {% if cap is number or not uplift.is_building() %}
        {{ return(cap if cap is number else none) }}
    {% endif %}
    {% set amounts = uplift.keep('select outcome from (' ~ uplift.with_measure(plan, units, none, 'outcome') ~ ') as units where outcome <> 0') %}
    {% set largest = amounts ~ ' order by outcome desc limit ' ~ (uplift.count_rows(amounts) * (1 - cap.quantile) + 1.000001) | int %}
    {{ return(uplift.fetch('select min(outcome) as cap from (' ~ largest ~ ') as largest')[0].cap) }}
{% endmacro %}


{# Events count in [assignment, assignment + window), once that window has closed. #}
{% macro with_measure(plan, units, keys, name) %}
    {%- set declared, zone = plan.outcome, plan.time_zone %}
    {%- if declared.at %}
    {%- set columns = uplift.aliased_columns(declared, 'events') %}
    {%- set at, window = uplift.column(columns, declared.at), uplift.outcome_window(plan) %}
    {%- set happened_at, is_timed = uplift.comparable(at, window.time, zone), declared.measure == 'time_without' %}
    {%- set until = uplift.comparable(dict(uplift.observed_until(plan), is_day=at.kind == 'date' or at.is_day), window.time, zone) %}
    {#- An event that has only a date takes up that day. #}
    {%- set days = uplift.days_between(window.start, happened_at) ~ (' + 1' if at.kind == 'date' or at.is_day or window.time.is_day) %}
    select
        units.*,
        {%- if declared.censored %}
        {{ uplift.as_double('case when measured.days is null then 0 else 1 end') }} as uplift_event,
        case when {{ window.start }} < {{ until }} then coalesce(measured.days, least({{ uplift.days_between(window.start, until) }}, {{ window.days }})) end
            as uplift_duration,
        {%- endif %}
        case when {{ window.end }} <= {{ until }} then {{ uplift.as_double('coalesce(measured.outcome, ' ~ (window.days if is_timed else 0) ~ ')') }} end as {{ name }}
    {%- elif declared.duration %}
    {%- set event, duration = uplift.carried_number(plan, declared.column), uplift.carried_number(plan, declared.duration) %}
    select
        units.*,
        {{ event }} as uplift_event,
        case when {{ event }} is not null and {{ duration }} >= 0 then {{ duration }} end as uplift_duration,
        case when {{ duration }} > {{ declared.horizon }} then {{ event }} * 0 when {{ event }} > 0 or {{ duration }} = {{ declared.horizon }} then {{ event }} end as {{ name }}
    {%- else %}
    {%- set outcome = 'measured.outcome' if declared.unit else uplift.carried_number(plan, declared.column) %}
    select units.*, {{ 'coalesce(' ~ outcome ~ ', ' ~ declared.if_missing ~ ')' if declared.if_missing is number else outcome }} as {{ name }}
    {%- endif %}
    from ({{ units }}) as units
    {%- if declared.unit %}
    left join (
        select
            units.unit_id,
            units.round,
            {%- if not declared.at %}
            min({{ uplift.finite(uplift.number(uplift.column(uplift.aliased_columns(declared, 'events'), declared.column))) }})
            {%- else %}
            {{ 'min(' ~ days ~ ') as days,' if declared.censored }}
            {{ 'min(' ~ days ~ ')' if is_timed else uplift.aggregate(declared.aggregate, columns) }}
            {%- endif %} as outcome
        from ({{ keys or units }}) as units
        {{ uplift.join_on_unit(plan.assignments, declared, 'events') }}
            {%- if declared.at %}
            and {{ happened_at }} >= {{ window.start }}
            and {{ happened_at }} < {{ window.end }}
            {%- endif %}
        {{ 'where ' ~ happened_at ~ ' < ' ~ until if declared.censored }}
        group by units.unit_id, units.round
    ) as measured on {{ uplift.same_row(plan, 'measured', 'units') }}
    {%- endif %}
{% endmacro %}


{# Where a finished outcome is written as it happens but left blank until the window closes: the last assignment whose window has. #}
{% macro closed_until(plan, logged) %}
    {% if not (uplift.is_building() and plan.outcome.column and plan.assignments.at) or plan.outcome.if_missing is number or plan.outcome.duration %}
        {{ return(none) }}
    {% endif %}
    {% set units = 'select assigned_at, outcome from (' ~ uplift.with_outcome(plan, logged) ~ ') as units where exclusion is null' %}
    {% if not uplift.count_rows(units ~ ' and outcome is null limit 1') %}
        {{ return(none) }}
    {% endif %}
    {{ return(uplift.fetch('select ' ~ uplift.as_text('closed_until') ~ ' as until from (' ~ uplift.closed_windows_query(units) ~ ') as closed')[0].until) }}
{% endmacro %}


{% macro outcome_window(plan) %}
    {% set time = uplift.assignment_time(plan, 'units.assigned_at') %}
    {% set at = uplift.column(uplift.input_columns(plan.outcome), plan.outcome.at) %}
    {% set start = uplift.comparable(time, at, plan.time_zone) %}
    {% set days = uplift.carried_number(plan, plan.outcome.window_column) if plan.outcome.window_column else plan.outcome.window_days %}
    {{ return({'time': time, 'start': start, 'days': days, 'end': uplift.plus_days(start, days)}) }}
{% endmacro %}


{# Joins `units`, whose ids come from the table `origin`, to an input's rows, or to the given `rows` of it. #}
{% macro join_on_unit(origin, input, alias, rows=none) -%}
    {%- set own = uplift.column(uplift.input_columns(origin), origin.unit) -%}
    {%- set unit = uplift.column(uplift.aliased_columns(input, alias), input.unit) -%}
    {%- set rows = rows or 'select * from ' ~ uplift.input_rows(input) -%}
    {%- if input.id_map -%}
    inner join (
        select {{ alias }}.*, coalesce(aliases.uplift_id, {{ uplift.label(unit) }}) as uplift_id
        from ({{ rows }}) as {{ alias }}
        left join ({{ uplift.aliases(input.id_map) }}) as aliases on aliases.uplift_alias = {{ uplift.label(unit) }}
    ) as {{ alias }} on {{ uplift.as_text('units.unit_id') }} = {{ alias }}.uplift_id
    {%- else -%}
    inner join ({{ rows }}) as {{ alias }}
        on {{ uplift.same_unit('units.unit_id', own.kind, uplift.unit_id(unit), unit.kind) }}
    {%- endif -%}
{%- endmacro %}


{# Each pair of an `id_map` once, as text. #}
{% macro aliases(id_map) %}
    {%- set columns = uplift.input_columns(id_map) %}
    {%- set unit, alias = uplift.label(uplift.column(columns, id_map.unit)), uplift.label(uplift.column(columns, id_map.alias)) %}
    select distinct {{ unit }} as uplift_id, {{ alias }} as uplift_alias
    from {{ uplift.input_rows(id_map) }}
    where {{ unit }} is not null and {{ alias }} is not null
{% endmacro %}


{# A column of the assignment's own row, as a query on the log's `units` sees it. #}
{% macro carried_number(plan, name) -%}
    {{ uplift.finite(uplift.number(uplift.carried_as('units', plan, uplift.input_columns(plan.assignments))[name | lower])) }}
{%- endmacro %}
