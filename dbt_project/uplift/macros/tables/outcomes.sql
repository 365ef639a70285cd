{# The select `units` with each one's `outcome`, NULL while it is not known. `keys` is a cheaper select of the same units.
   Events count in [assignment, assignment + window), once that window has closed. #}
{% macro with_outcome(plan, units, keys=none) %}
    {%- set declared, zone = plan.outcome, plan.time_zone %}
    {%- if declared.at %}
    {%- set columns = uplift.aliased_columns(declared, 'events') %}
    {%- set at, window = uplift.column(columns, declared.at), uplift.outcome_window(plan) %}
    {%- set happened_at = uplift.comparable(at, window.time, zone) %}
    {%- set until = dict(uplift.observed_until(plan), is_day=at.kind == 'date' or at.is_day) %}
    select
        units.*,
        case when {{ window.end }} <= {{ uplift.comparable(until, window.time, zone) }} then {{ uplift.as_double('coalesce(measured.outcome, 0)') }} end as outcome
    {%- else %}
    {%- set outcome = 'measured.outcome' if declared.unit else uplift.finished_outcome(plan) %}
    select units.*, {{ 'coalesce(' ~ outcome ~ ', ' ~ declared.if_missing ~ ')' if declared.if_missing is number else outcome }} as outcome
    {%- endif %}
    from ({{ units }}) as units
    {%- if declared.unit %}
    left join (
        select
            units.unit_id,
            units.round,
            {{ uplift.aggregate(declared.aggregate, columns) if declared.at else 'min(' ~ uplift.finished_outcome(plan) ~ ')' }} as outcome
        from ({{ keys or units }}) as units
        {{ uplift.join_on_unit(plan.assignments, declared, 'events') }}
            {%- if declared.at %}
            and {{ happened_at }} >= {{ window.start }}
            and {{ happened_at }} < {{ window.end }}
            {%- endif %}
        group by units.unit_id, units.round
    ) as measured on {{ uplift.same_row(plan, 'measured', 'units') }}
    {%- endif %}
{% endmacro %}


{# Where a finished outcome is written as it happens but left blank until the window closes: the last assignment whose window has. #}
{% macro closed_until(plan, logged) %}
    {% if not (uplift.is_building() and plan.outcome.column and plan.assignments.at) or plan.outcome.if_missing is number %}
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
    {{ return({'time': time, 'start': start, 'end': uplift.plus_days(start, plan.outcome.window_days)}) }}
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


{% macro finished_outcome(plan) -%}
    {%- set name = plan.outcome.column -%}
    {%- set column = 'events.' ~ uplift.quote(name) if plan.outcome.unit else 'units.' ~ uplift.carried_columns(plan)[name | lower] -%}
    {%- set declared = uplift.column(uplift.input_columns(plan.outcome if plan.outcome.unit else plan.assignments), name) -%}
    {{ uplift.finite(uplift.number(dict(declared, sql=column))) }}
{%- endmacro %}
