{# All that the hand-written macros spell differently on DuckDB, PostgreSQL and Spark. #}

{% macro quote(name) -%}
    {%- if target.type == 'spark' -%}
        `{{ name | replace('`', '``') }}`
    {%- else -%}
        "{{ name | replace('"', '""') }}"
    {%- endif -%}
{%- endmacro %}


{# Spark reads backslashes in a literal, and would put a setting's value in place of ${name}. #}
{% macro text(value) -%}
    {%- if target.type == 'spark' -%}
        '{{ value | replace('\\', '\\\\') | replace("'", "\\'") | replace('${', '$\\u007b') }}'
    {%- else -%}
        '{{ value | replace("'", "''") }}'
    {%- endif -%}
{%- endmacro %}


{# The warehouse's name for text, double, bigint, integer, boolean, bytea or timestamp. #}
{% macro type(name) -%}
    {%- if target.type == 'spark' -%}
        {{ {'text': 'string', 'bytea': 'binary', 'timestamp': 'timestamp_ntz'}.get(name, name) }}
    {%- else -%}
        {{ 'double precision' if name == 'double' else name }}
    {%- endif -%}
{%- endmacro %}


{# A column as a double. PostgreSQL casts no boolean to one, so a column of unknown kind goes by way of text. #}
{% macro number(column) -%}
    {%- if target.type != 'postgres' or column.kind in ('integer', 'number') -%}
        {{ uplift.as_double(column.sql) }}
    {%- else -%}
        {%- set text = uplift.as_text(column.sql) -%}
        case {{ text }} when 'true' then 1 when 'false' then 0 else {{ uplift.as_double(text) }} end
    {%- endif -%}
{%- endmacro %}


{# Eight hexadecimal digits as a number. #}
{% macro from_hex(digits) -%}
    {%- if target.type == 'spark' -%}
        cast(conv({{ digits }}, 16, 10) as bigint)
    {%- elif target.type == 'postgres' -%}
        cast(cast('x' || {{ digits }} as bit(32)) as bigint)
    {%- else -%}
        cast('0x' || {{ digits }} as bigint)
    {%- endif -%}
{%- endmacro %}


{# A whole number that spreads values evenly. Unlike `unit_hash` it differs by warehouse. #}
{% macro quick_hash(value) -%}
    {%- if target.type == 'postgres' -%}
        hashtext(cast({{ value }} as text))
    {%- else -%}
        hash({{ value }})
    {%- endif -%}
{%- endmacro %}


{# 64 bits that depend on a whole row of the table `alias`. #}
{% macro row_hash(alias) -%}
    {{ {'spark': 'xxhash64(%s.*)', 'postgres': 'hashtextextended(cast(%s as text), 0)'}.get(target.type, 'hash(%s)') | format(alias) }}
{%- endmacro %}


{# A time with a zone, as a UTC timestamp without one. #}
{% macro zoned_to_utc(time) -%}
    {%- if target.type == 'spark' -%}
        timestampadd(microsecond, unix_micros({{ time }}), timestamp_ntz '1970-01-01')
    {%- elif target.type == 'postgres' -%}
        timezone('UTC', {{ time }})
    {%- else -%}
        coalesce(make_timestamp(epoch_us({{ time }})), cast({{ time }} as timestamp)) {#- an infinite time has no epoch #}
    {%- endif -%}
{%- endmacro %}


{# Microseconds since 1970, as a UTC timestamp without a zone. #}
{% macro from_epoch(microseconds) -%}
    {%- if target.type == 'spark' -%}
        timestampadd(microsecond, {{ microseconds }}, timestamp_ntz '1970-01-01')
    {%- elif target.type == 'postgres' -%}
        (timestamp '1970-01-01' + {{ microseconds }} * interval '1 microsecond')
    {%- else -%}
        make_timestamp({{ microseconds }})
    {%- endif -%}
{%- endmacro %}


{% macro local_to_utc(time, zone) -%}
    {%- if target.type == 'spark' -%}
        convert_timezone({{ uplift.text(zone) }}, 'UTC', {{ time }})
    {%- else -%}
        {{ uplift.zoned_to_utc('timezone(' ~ uplift.text(zone) ~ ', ' ~ time ~ ')') }}
    {%- endif -%}
{%- endmacro %}


{% macro utc_to_local(time, zone) -%}
    {%- if target.type == 'spark' -%}
        convert_timezone('UTC', {{ uplift.text(zone) }}, {{ time }})
    {%- else -%}
        timezone({{ uplift.text(zone) }}, timezone('UTC', {{ time }}))
    {%- endif -%}
{%- endmacro %}


{% macro microseconds_between(start, end) -%}
    {%- if target.type == 'spark' -%}
        timestampdiff(microsecond, {{ start }}, {{ end }})
    {%- elif target.type == 'postgres' -%}
        round(date_part('epoch', {{ end }} - {{ start }}) * 1000000)
    {%- else -%}
        (epoch_us({{ end }}) - epoch_us({{ start }}))
    {%- endif -%}
{%- endmacro %}


{# Follows the `as` of a common table expression that is large and cheap to read again. Spark never keeps one. #}
{% macro not_materialized() -%}
    {{ 'not materialized' if target.type != 'spark' }}
{%- endmacro %}


{# For a select list: turns each row into one for every entry of `values`, as `feature` and the column `name`.
   A union of selects would take time and memory that grow with the square of their number. #}
{% macro stacked(values, name) -%}
    {%- if target.type == 'spark' -%}
        stack({{ values | length }}{% for feature, value in values.items() %}, {{ uplift.text(feature) }}, {{ value }}{% endfor %}) as (feature, {{ name }})
    {%- else -%}
        unnest(array[{% for feature in values %}{{ uplift.text(feature) }}{{ ', ' if not loop.last }}{% endfor %}]) as feature,
        unnest(array[{{ values.values() | join(', ') }}]) as {{ name }}
    {%- endif -%}
{%- endmacro %}


{# A select of the objects in the JSON array that each of `rows` holds, as `columns`, after the row's columns `kept`. #}
{% macro json_objects(rows, kept, array, columns) -%}
    {%- set fields = [] %}
    {%- for name, type in columns.items() %}
        {%- do fields.append(uplift.quote(name) ~ ' ' ~ uplift.type(type)) %}
    {%- endfor %}
    {%- if target.type == 'spark' %}
    select {{ kept }}, inline(from_json({{ array }}, 'array<struct<{{ fields | join(', ') }}>>')) from ({{ rows }}) as holders
    {%- elif target.type == 'postgres' %}
    {#- Its JSON has no NaN. #}
    select {{ kept }}, objects.*
    from ({{ rows }}) as holders
    cross join json_to_recordset(cast(regexp_replace({{ array }}, '("[a-z]+": )(NaN|-?Infinity)', '\1null', 'g') as json)) as objects ({{ fields | join(', ') }})
    {%- else %}
    select {{ kept }}, unnest(from_json({{ array }}, '[{{ tojson(columns) }}]'), recursive := true) from ({{ rows }}) as holders
    {%- endif %}
{%- endmacro %}


{# Stores a select until the model is built, and gives the table. Spark has no temporary ones. #}
{% macro scratch_table(name, select) %}
    {% if target.type == 'spark' %}
        {% set name = this.replace_path(identifier=this.identifier ~ '__' ~ name) %}
        {% do run_query('drop table if exists ' ~ name) %}
        {% do run_query('create table ' ~ name ~ ' using parquet as ' ~ select) %}
    {% elif target.type == 'postgres' %}
        {% do run_query('drop table if exists pg_temp.' ~ name ~ '; create temporary table ' ~ name ~ ' as ' ~ select ~ '\n; analyze ' ~ name) %}
    {% else %}
        {% do run_query('create or replace temporary table ' ~ name ~ ' as ' ~ select) %}
    {% endif %}
    {{ return(name) }}
{% endmacro %}
