{# Aggregates of each unit's events in [assignment - window, assignment). #}
{% macro event_features(plan, input, subject) %}
    {%- set columns, zone = uplift.aliased_columns(input, 'events'), plan.time_zone %}
    {%- set unit, at = uplift.column(columns, input.unit), uplift.column(columns, input.at) %}
    {%- set happened_at, cutoff = uplift.comparable(at, subject.time, zone), uplift.comparable(subject.time, at, zone) %}
    {%- set windows = input.windows_days | sort %}
    select
        units.unit_id
        {{- ', units.round' if plan.assignments.round }}
        {%- for output in input.outputs %}
            {%- set conditions = (['events.uplift_passes_' ~ loop.index] if output.where else [])
                + ([happened_at ~ ' >= units.uplift_start_' ~ windows.index(output.days)] if output.days in windows[:-1] else []) %}
            {%- set condition = conditions | join(' and ') or 'true' %},
        {% if output.function == 'days_since_last' -%}
            min({{ uplift.days_between(happened_at, cutoff) }}) filter (where {{ condition }})
        {%- else -%}
            {{ uplift.aggregate(output, columns, condition) }}
        {%- endif %} as value_{{ loop.index }}
        {%- endfor %}
    from (
        {#- Each window's start is worked out once a unit, not once an event. The join applies the longest. #}
        select *{% for days in windows %}, {{ uplift.plus_days(cutoff, -days) }} as uplift_start_{{ loop.index0 }}{% endfor %}
        from ({{ subject.sql }}) as units
    ) as units
    inner join (
        select
            *
            {%- for output in input.outputs %}{% if output.where %},
            ({{ output.where }}
            ) as uplift_passes_{{ loop.index }}
            {%- endif %}{% endfor %}
        from {{ uplift.input_rows(input) }}
    ) as events
        on {{ uplift.same_unit('units.unit_id', subject.id_kind, uplift.unit_id(unit), unit.kind) }}
        and {{ uplift.is_before(at, subject.time, zone) }}
        {%- if windows %}
        and {{ happened_at }} >= units.uplift_start_{{ windows | length - 1 }}
        {%- endif %}
        {%- if input.loaded_at %}
        and {{ uplift.is_before(uplift.column(columns, input.loaded_at), subject.time, zone) }}
        {%- endif %}
    group by units.unit_id{{ ', units.round' if plan.assignments.round }}
{% endmacro %}


{# One measure over the rows that meet a condition. #}
{% macro aggregate(measure, columns, condition='true') -%}
    {%- set only = 'filter (where ' ~ condition ~ ')' if condition != 'true' else '' -%}
    {%- set column = uplift.column(columns, measure.column or '') -%}
    {%- set value = uplift.finite(uplift.number(column)) -%}
    {#- A sum of floats depends on the order in which threads add them up, and would retrain on unchanged data. -#}
    {%- set total = uplift.as_double('sum(' ~ (column.sql if uplift.is_exact(column) else 'cast(' ~ value ~ ' as decimal(38, 12))') ~ ') ' ~ only) -%}
    {{ {
        'any': 'least(count(*) ' ~ only ~ ', 1)',
        'count': 'count(*) ' ~ only,
        'count_distinct': 'count(distinct ' ~ column.sql ~ ') ' ~ only,
        'sum': total,
        'mean': total ~ ' / nullif(count(' ~ value ~ ') ' ~ only ~ ', 0)',
        'min': 'min(' ~ value ~ ') ' ~ only,
        'max': 'max(' ~ value ~ ') ' ~ only,
    }[measure.function] }}
{%- endmacro %}
