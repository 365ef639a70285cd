{# Times are compared as UTC timestamps without a zone, so that the session's zone has no say.
   Where either side is a DATE, both are compared as days of the declared zone. #}

{% macro in_utc(column, zone) -%}
    {%- set local = 'cast(' ~ column.sql ~ ' as timestamp)' -%}
    {%- if column.kind == 'zoned time' -%}
        make_timestamp(epoch_us({{ column.sql }}))
    {%- elif column.kind == 'utc time' or zone == 'UTC' -%}
        {{ local }}
    {%- else -%}
        make_timestamp(epoch_us(timezone({{ uplift.text(zone) }}, {{ local }})))
    {%- endif -%}
{%- endmacro %}


{% macro local_day(column, zone) -%}
    {%- if column.kind in ('date', 'time') -%}
        {%- set local = column.sql -%}
    {%- elif zone == 'UTC' -%}
        {%- set local = uplift.in_utc(column, zone) -%}
    {%- else -%}
        {%- set local = 'timezone(' ~ uplift.text(zone) ~ ", timezone('UTC', " ~ uplift.in_utc(column, zone) ~ '))' -%}
    {%- endif -%}
    cast(cast({{ local }} as date) as timestamp)
{%- endmacro %}


{# A time column in the form in which it can be compared with `other`. #}
{% macro comparable(column, other, zone) %}
    {% set by_day = 'date' in (column.kind, other.kind) or column.is_day or other.is_day %}
    {{ return(uplift.local_day(column, zone) if by_day else uplift.in_utc(column, zone)) }}
{% endmacro %}


{# The engine's own `assigned_at` as a column. It stands for a whole day where the log has only dates. #}
{% macro assignment_time(plan, sql) %}
    {% set logged = uplift.column(uplift.input_columns(plan.assignments), plan.assignments.at or '') %}
    {{ return({'sql': sql, 'kind': 'utc time', 'is_day': logged.kind == 'date'}) }}
{% endmacro %}


{% macro plus_days(time, days) -%}
    ({{ time }} + interval '{{ (days * 86400) | round | int }} seconds')
{%- endmacro %}


{% macro days_between(start, end) -%}
    ((epoch_us({{ end }}) - epoch_us({{ start }})) / 86400e6)
{%- endmacro %}


{# The time up to which outcome events are complete, as a column. #}
{% macro observed_until(plan) %}
    {% set until = plan.observed_until %}
    {% if until is not mapping %}
        {{ return({'sql': uplift.literal(until, 'timestamp'), 'kind': 'utc time'}) }}
    {% endif %}
    {% set column = uplift.column(uplift.input_columns(until), until.column) %}
    {% set latest = uplift.in_utc(dict(column, sql='max(' ~ column.sql ~ ')'), plan.time_zone) %}
    {{ return({
        'sql': '(select ' ~ uplift.plus_days(latest, -until.lag_days) ~ ' from ' ~ uplift.input_rows(until) ~ ')',
        'kind': 'utc time',
    }) }}
{% endmacro %}
