{# One row per unit and round whose outcome is known. #}
{% macro outcomes(plan) %}
    {% set assignments = uplift.step(plan, 'assignments') %}
    {% if plan.outcome.at %}
        {{ uplift.event_outcomes(plan, assignments) }}
    {% else %}
    select * from (
        {%- if plan.outcome.unit %}
        select units.unit_id, units.round, min({{ uplift.finished_outcome(plan) }}) as outcome
        from ({{ assignments }}) as units
        {{ uplift.join_outcome_table(plan) }}
        group by units.unit_id, units.round
        {%- else %}
        select units.unit_id, units.round, {{ uplift.finished_outcome(plan) }} as outcome
        from ({{ assignments }}) as units
        {%- endif %}
    ) as outcomes
    where outcome is not null
    {% endif %}
{% endmacro %}


{# Events in [assignment, assignment + window), for units whose window has closed. #}
{% macro event_outcomes(plan, assignments) %}
    {%- set declared, zone = plan.outcome, plan.time_zone %}
    {%- set columns = uplift.aliased_columns(declared, 'events') %}
    {%- set at, window = uplift.column(columns, declared.at), uplift.outcome_window(plan) %}
    {%- set happened_at = uplift.comparable(at, window.time, zone) %}
    {%- set until = dict(uplift.observed_until(plan), is_day=at.kind == 'date') %}
    select units.unit_id, units.round, {{ uplift.as_double('coalesce(measured.outcome, 0)') }} as outcome
    from ({{ assignments }}) as units
    left join (
        select units.unit_id, units.round, {{ uplift.aggregate(declared.aggregate, columns) }} as outcome
        from ({{ assignments }}) as units
        {{ uplift.join_outcome_table(plan) }}
            and {{ happened_at }} >= {{ window.start }}
            and {{ happened_at }} < {{ window.end }}
        group by units.unit_id, units.round
    ) as measured on {{ uplift.same_row(plan, 'measured', 'units') }}
    where {{ window.end }} <= {{ uplift.comparable(until, window.time, zone) }}
{% endmacro %}


{% macro outcome_window(plan) %}
    {% set time = uplift.assignment_time(plan, 'units.assigned_at') %}
    {% set at = uplift.column(uplift.input_columns(plan.outcome), plan.outcome.at) %}
    {% set start = uplift.comparable(time, at, plan.time_zone) %}
    {{ return({'time': time, 'start': start, 'end': uplift.plus_days(start, plan.outcome.window_days)}) }}
{% endmacro %}


{% macro join_outcome_table(plan) -%}
    {{ uplift.join_on_unit(plan.assignments, plan.outcome, 'events') }}
{%- endmacro %}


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
