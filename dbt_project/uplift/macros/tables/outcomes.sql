{# The select `units` with each one's `outcome`, NULL while it is not known. `keys` is a cheaper select of the same units.
   Events count in [assignment, assignment + window), once that window has closed. #}
{% macro with_outcome(plan, units, keys=none) %}
    {%- set declared, zone = plan.outcome, plan.time_zone %}
    {%- if declared.at %}
    {%- set columns = uplift.aliased_columns(declared, 'events') %}
    {%- set at, window = uplift.column(columns, declared.at), uplift.outcome_window(plan) %}
    {%- set happened_at = uplift.comparable(at, window.time, zone) %}
    {%- set until = dict(uplift.observed_until(plan), is_day=at.kind == 'date') %}
    select
        units.*,
        case when {{ window.end }} <= {{ uplift.comparable(until, window.time, zone) }} then {{ uplift.as_double('coalesce(measured.outcome, 0)') }} end as outcome
    {%- else %}
    select units.*, {{ 'measured.outcome' if declared.unit else uplift.finished_outcome(plan) }} as outcome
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


{% macro outcome_window(plan) %}
    {% set time = uplift.assignment_time(plan, 'units.assigned_at') %}
    {% set at = uplift.column(uplift.input_columns(plan.outcome), plan.outcome.at) %}
    {% set start = uplift.comparable(time, at, plan.time_zone) %}
    {{ return({'time': time, 'start': start, 'end': uplift.plus_days(start, plan.outcome.window_days)}) }}
{% endmacro %}


{# Joins `units`, whose ids come from the table `origin`, to an input's rows. #}
{% macro join_on_unit(origin, input, alias) -%}
    {%- set own = uplift.column(uplift.input_columns(origin), origin.unit) -%}
    {%- set unit = uplift.column(uplift.aliased_columns(input, alias), input.unit) -%}
    inner join (select * from {{ uplift.input_rows(input) }}) as {{ alias }}
        on {{ uplift.same_unit('units.unit_id', own.kind, uplift.unit_id(unit), unit.kind) }}
{%- endmacro %}


{% macro finished_outcome(plan) -%}
    {%- set name = plan.outcome.column -%}
    {%- set column = 'events.' ~ uplift.quote(name) if plan.outcome.unit else 'units.' ~ uplift.carried_columns(plan)[name | lower] -%}
    {%- set declared = uplift.column(uplift.input_columns(plan.outcome if plan.outcome.unit else plan.assignments), name) -%}
    {{ uplift.finite(uplift.number(dict(declared, sql=column))) }}
{%- endmacro %}
