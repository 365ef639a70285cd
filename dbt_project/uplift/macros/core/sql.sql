{# Writes names and values into SQL, so that users' text stays text. #}

{# One of the engine's templates, with its arguments. #}
{% macro spelt(name) -%}
    {{ uplift.engine()[name].format(*varargs) }}
{%- endmacro %}


{% macro as_text(expression) -%}
    cast({{ expression }} as {{ uplift.type('text') }})
{%- endmacro %}


{% macro as_double(expression) -%}
    cast({{ expression }} as {{ uplift.type('double') }})
{%- endmacro %}


{% macro as_timestamp(expression) -%}
    cast({{ expression }} as {{ uplift.type('timestamp') }})
{%- endmacro %}


{# A column as a double. Where no boolean is cast to one, a column of unknown kind goes by way of text. #}
{% macro number(column) -%}
    {%- if column.kind in ('integer', 'number') or uplift.engine().casts_booleans -%}
        {{ uplift.as_double(column.sql) }}
    {%- else -%}
        {%- set text = uplift.as_text(column.sql) -%}
        case {{ text }} when 'true' then 1 when 'false' then 0 else {{ uplift.as_double(text) }} end
    {%- endif -%}
{%- endmacro %}


{% macro texts(values) -%}
    {%- for value in values %}{{ uplift.text(value) }}{{ ', ' if not loop.last }}{% endfor -%}
{%- endmacro %}


{# Names and types, as a table's definition lists them. #}
{% macro fields(columns) -%}
    {%- for name, type in columns.items() %}{{ uplift.quote(name) }} {{ uplift.type(type) }}{{ ', ' if not loop.last }}{% endfor -%}
{%- endmacro %}


{% macro literal(value, type) -%}
    cast({{ 'null' if value is none else uplift.text(value) }} as {{ uplift.type(type) }})
{%- endmacro %}


{# A select of the given mappings. `columns` maps names to types. #}
{% macro literal_rows(rows, columns) -%}
    select * from (values
    {%- for row in rows or [{}] %}
        ({% for name, type in columns.items() %}{{ uplift.literal(row.get(name), type) }}{{ ', ' if not loop.last }}{% endfor %})
        {{- ',' if not loop.last }}
    {%- endfor %}
    ) as given ({% for name in columns %}{{ uplift.quote(name) }}{{ ', ' if not loop.last }}{% endfor %})
    {{- ' where 1 = 0' if not rows }}
{%- endmacro %}


{% macro all_but(unwanted, columns, alias) -%}
    {%- for name in columns if name != unwanted %}{{ alias }}.{{ name }}{{ ', ' if not loop.last }}{% endfor -%}
{%- endmacro %}


{# An id, an arm or a round as text. 17850.0 and 17850 are the same one, and NaN is none. #}
{% macro label(column) -%}
    {%- if (column.type or '').endswith('hugeint') -%}
        {{ uplift.as_text(column.sql) }}
    {%- elif uplift.is_exact(column) and column.kind == 'number' -%}
        case when {{ column.sql }} = floor({{ column.sql }}) and abs({{ uplift.as_double(column.sql) }}) < 1e150
            then {{ uplift.as_text('floor(' ~ column.sql ~ ')') }} else {{ uplift.as_text(uplift.finite(uplift.as_double(column.sql))) }} end
    {%- elif column.kind == 'number' -%}
        case when {{ column.sql }} = floor({{ column.sql }}) and abs({{ column.sql }}) < 9e18
            then {{ uplift.as_text('cast(' ~ column.sql ~ ' as bigint)') }} else {{ uplift.as_text(uplift.finite(uplift.as_double(column.sql))) }} end
    {%- else -%}
        {{ uplift.as_text(column.sql) }}
    {%- endif -%}
{%- endmacro %}


{% macro is_exact(column) %}
    {{ return(column.kind == 'integer' or (column.type or '').startswith(('decimal', 'numeric', 'hugeint', 'uhugeint'))) }}
{% endmacro %}


{# The number, or NULL for NaN and infinities. NaN sorts above every number in SQL. #}
{% macro finite(expression) -%}
    case when abs({{ expression }}) < 1e150 then {{ expression }} end
{%- endmacro %}


{# A number from 0 to 2^32 - 1 that depends only on the salt and the text of the id, on every warehouse. #}
{% macro unit_hash(salt, id) -%}
    {{ uplift.spelt('md5_number', uplift.text(salt) ~ ' || ' ~ uplift.as_text(id)) }}
{%- endmacro %}


{# The same, spread over [0, 1). #}
{% macro unit_draw(salt, id) -%}
    ({{ uplift.unit_hash(salt, id) }} / {{ uplift.as_double(4294967296) }})
{%- endmacro %}
