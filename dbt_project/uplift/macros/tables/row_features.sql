{# Columns of the one row that held just before each unit's assignment, in a snapshot or a static table. #}
{% macro row_features(plan, input, subject) %}
    {%- set columns, zone = uplift.aliased_columns(input, 'versions'), plan.time_zone %}
    {%- set unit = uplift.column(columns, input.unit) %}
    {%- set valid_to = uplift.valid_to(input, columns) %}
    {%- set times = [input.valid_from, input.loaded_at] | select | list %}
    {%- set values = [] %}
    {%- for output in input.outputs %}
        {%- do values.append(uplift.row_feature(plan, input, output, columns, subject.time)) %}
    {%- endfor %}
    select *
    from (
        select
            units.unit_id,
            units.round,
            {%- for value in values %}
            {{ value }} as value_{{ loop.index }},
            {%- endfor %}
            row_number() over (
                partition by units.unit_id, units.round
                order by {% for time in times %}{{ uplift.column(columns, time).sql }} desc, {% endfor %}{{ values | join(', ') }}
            ) as recency
        from ({{ subject.sql }}) as units
        inner join (
            select
                *
                {%- if valid_to and input.loaded_at %},
                lead({{ uplift.quote(input.valid_from) }}) over (
                    partition by {{ uplift.quote(input.unit) }} order by {{ uplift.quote(input.valid_from) }}
                ) as uplift_next_from
                {%- endif %}
            from {{ uplift.input_rows(input) }}
        ) as versions
            on {{ uplift.same_unit('units.unit_id', subject.id_kind, uplift.unit_id(unit), unit.kind) }}
            {%- for time in times %}
            and {{ uplift.is_before(uplift.column(columns, time), subject.time, zone) }}
            {%- endfor %}
            {%- if valid_to %}
            and (
                not coalesce({{ uplift.is_before(valid_to, subject.time, zone) }}, false)
                {#- A row ended by a successor that had not arrived yet was still the latest one known. #}
                {{ 'or versions.uplift_next_from <= ' ~ valid_to.sql if input.loaded_at }}
            )
            {%- endif %}
    ) as candidates
    where recency = 1
{% endmacro %}


{# The declared end of a row's validity, or else the column named like its start: dbt_valid_to beside dbt_valid_from. #}
{% macro valid_to(input, columns) %}
    {% set start = (input.valid_from or '') | lower %}
    {% set sibling = start[:-4] ~ 'to' if start.endswith('valid_from') else '' %}
    {{ return(uplift.column(columns, input.valid_to) if input.valid_to else columns.get(sibling)) }}
{% endmacro %}


{% macro row_feature(plan, input, output, columns, time) -%}
    {%- set column, zone = uplift.column(columns, output.column), plan.time_zone -%}
    {%- if output.function == 'value' -%}
        {%- if column.kind == 'number' -%}
            {{ uplift.finite(uplift.as_double(column.sql)) }}
        {%- else -%}
            {{ uplift.as_text(column.sql) if column.kind == 'text' else column.sql }}
        {%- endif -%}
    {%- else -%}
        {%- set end = uplift.column(columns, output.until) if output.until else time -%}
        case when true
            {#- A static table's date that lies after the assignment was not known at it. #}
            {%- if input.static and plan.assignments.at %}
                and {{ uplift.is_before(column, time, zone) }}
                {{ 'and ' ~ uplift.is_before(end, time, zone) if output.until }}
            {%- endif %}
            then {{ uplift.days_between(uplift.comparable(column, end, zone), uplift.comparable(end, column, zone)) }}
        end
    {%- endif -%}
{%- endmacro %}
