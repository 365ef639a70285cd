{# Times are compared as UTC timestamps without a zone, so that the session's zone has no say.
   Where either side is a DATE, both are compared as days of the declared zone. #}

{% macro in_utc(column, zone) -%}
    {%- set local = uplift.as_timestamp(column.sql) -%}
    {%- if column.kind == 'zoned time' -%}
        {{ uplift.spelt('zoned_to_utc', column.sql) }}
    {%- elif column.epoch -%}
        {%- set microseconds = uplift.as_double(column.sql) ~ ' * ' ~ uplift.epoch_microseconds()[column.epoch] -%}
        {%- set time = uplift.spelt('from_epoch', 'case when abs(' ~ microseconds ~ ') < 2.6e17 then cast(' ~ microseconds ~ ' as bigint) end') -%}
        {{ uplift.in_utc({'sql': time, 'kind': 'date'}, zone) if column.is_day else time }}
    {%- elif column.kind == 'utc time' or zone == 'UTC' -%}
        {{ local }}
    {%- else -%}
        {{ uplift.spelt('local_to_utc', local, uplift.text(zone)) }}
    {%- endif -%}
{%- endmacro %}


{% macro epoch_microseconds() %}
    {{ return({'days': 86400 * 10 ** 6, 'seconds': 10 ** 6, 'milliseconds': 1000, 'microseconds': 1}) }}
{% endmacro %}


{# Names the day or the hour, in the declared zone, of a time in UTC. The names sort as the times do. #}
{% macro period_name(time, period, zone) -%}
    {%- set local = uplift.as_text(time if zone == 'UTC' else uplift.spelt('utc_to_local', time, uplift.text(zone))) -%}
    {{ 'substr(' ~ local ~ (', 1, 10)' if period == 'day' else ", 1, 13) || ':00'") }}
{%- endmacro %}


{% macro local_day(column, zone) -%}
    {%- if column.kind in ('date', 'time') -%}
        {%- set local = column.sql -%}
    {%- elif zone == 'UTC' -%}
        {%- set local = uplift.in_utc(column, zone) -%}
    {%- else -%}
        {%- set local = uplift.spelt('utc_to_local', uplift.in_utc(column, zone), uplift.text(zone)) -%}
    {%- endif -%}
    {{ uplift.as_timestamp('cast(' ~ local ~ ' as date)') }}
{%- endmacro %}


{# A time column in the form in which it can be compared with `other`. #}
{% macro comparable(column, other, zone) %}
    {% set by_day = 'date' in (column.kind, other.kind) or column.is_day or other.is_day %}
    {{ return(uplift.local_day(column, zone) if by_day else uplift.in_utc(column, zone)) }}
{% endmacro %}


{# The engine's own `assigned_at` as a column. It stands for a whole day where the log has only dates. #}
{% macro assignment_time(plan, sql) %}
    {% set logged = uplift.column(uplift.input_columns(plan.assignments), plan.assignments.at or '') %}
    {{ return({'sql': sql, 'kind': 'utc time', 'is_day': logged.kind == 'date' or logged.is_day}) }}
{% endmacro %}


{# `days` is a number, or SQL for one. #}
{% macro plus_days(time, days) -%}
    {%- if days is string -%}
        ({{ time }} + {{ uplift.spelt('seconds', 1) }} * cast(round({{ days }} * 86400) as bigint))
    {%- else -%}
        ({{ time }} + {{ uplift.spelt('seconds', (days * 86400) | round | int) }})
    {%- endif -%}
{%- endmacro %}


{% macro days_between(start, end) -%}
    ({{ uplift.spelt('microseconds_between', start, end) }} / 86400e6)
{%- endmacro %}


{# A declared time in UTC. One that is Jinja, such as a call of `var`, is rendered now. #}
{% macro declared_time(plan, time, key) %}
    {% if not (execute and time and '{' in time) %}
        {{ return(uplift.literal(time, 'timestamp')) }}
    {% endif %}
    {% set given = render(time) | string | trim %}
    {% if not modules.re.fullmatch('\\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\\d|3[01])([T ]\\d\\d:\\d\\d(:\\d\\d(\\.\\d+)?)?(Z|[+-]\\d\\d:?\\d\\d)?)?', given) %}
        {{ uplift.stop('`' ~ key ~ '` of ' ~ plan.name ~ ' gives "' ~ given ~ '", which is no date. Write it as 2026-03-01 or 2026-03-01T09:00.') }}
    {% endif %}
    {% set parsed = modules.datetime.datetime.fromisoformat(given) %}
    {% set instant = (parsed if parsed.tzinfo else modules.pytz.timezone(plan.time_zone).localize(parsed)).astimezone(modules.pytz.utc) %}
    {% if key == 'audience.as_of' and instant > modules.datetime.datetime.now(modules.pytz.utc) %}
        {{ uplift.stop('`audience.as_of` of ' ~ plan.name ~ ' gives ' ~ given ~ ', in the future, where no events are known. Give an earlier time.') }}
    {% endif %}
    {{ return(uplift.literal(instant.strftime('%Y-%m-%d %H:%M:%S.%f'), 'timestamp')) }}
{% endmacro %}


{# The time up to which outcome events are complete, as a column. #}
{% macro observed_until(plan) %}
    {% set until = plan.observed_until %}
    {% if until is not mapping %}
        {{ return({'sql': uplift.declared_time(plan, until, 'observed_until'), 'kind': 'utc time'}) }}
    {% endif %}
    {% set column = uplift.column(uplift.input_columns(until), until.column) %}
    {% set latest = uplift.in_utc(dict(column, sql='max(' ~ column.sql ~ ')'), plan.time_zone) %}
    {{ return({
        'sql': '(select ' ~ uplift.plus_days(latest, -until.lag_days) ~ ' from ' ~ uplift.input_rows(until) ~ ')',
        'kind': 'utc time',
    }) }}
{% endmacro %}
