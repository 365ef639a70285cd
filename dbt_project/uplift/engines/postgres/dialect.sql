{# DuckDB's dialect.sql explains each of these. #}

{% macro engine() %}
    {{ return({
        'type': 'postgres',
        'runs_python': false,
        'writes_files': false,
        'has_databases': true,
        'is_distributed': false,
        'is_case_sensitive': true,
        'casts_booleans': false,
        'zoned_types': 'timestamp with time zone',
        'create_as': 'as',
        'empty': 'truncate table',
        'md5_number': "cast(cast('x' || substr(md5({0}), 1, 8) as bit(32)) as bigint)",
        'quick_hash': 'hashtext(cast({0} as text))',
        'seconds': "interval '{0} seconds'",
        'zoned_to_utc': "timezone('UTC', {0})",
        'from_epoch': "(timestamp '1970-01-01' + {0} * interval '1 microsecond')",
        'local_to_utc': "timezone('UTC', timezone({1}, {0}))",
        'utc_to_local': "timezone({1}, timezone('UTC', {0}))",
        'microseconds_between': "round(date_part('epoch', {1} - {0}) * 1000000)",
        'not_materialized': 'not materialized',
    }) }}
{% endmacro %}


{% macro quote(name) -%}
    "{{ name | replace('"', '""') }}"
{%- endmacro %}


{% macro text(value) -%}
    '{{ value | replace("'", "''") }}'
{%- endmacro %}


{% macro type(name) -%}
    {{ 'double precision' if name == 'double' else name }}
{%- endmacro %}


{% macro row_hash(alias, columns) -%}
    hashtextextended(cast({{ alias }} as text), 0)
{%- endmacro %}


{% macro stacked(rows, kept, values, name) -%}
    select {% for column in kept %}{{ column }}, {% endfor %}unnest(array[{{ uplift.texts(values) }}]) as feature, unnest(array[{{ values.values() | join(', ') }}]) as {{ name }}
    from {{ rows }}
{%- endmacro %}


{# Its JSON has no NaN. #}
{% macro json_objects(rows, kept, array, columns) -%}
    select {{ kept }}, objects.*
    from ({{ rows }}) as holders
    cross join json_to_recordset(cast(regexp_replace({{ array }}, '("[a-z]+": )(NaN|-?Infinity)', '\1null', 'g') as json)) as objects ({{ uplift.fields(columns) }})
{%- endmacro %}


{% macro scratch_table(name, select) %}
    {% do run_query('drop table if exists pg_temp.' ~ name ~ '; create temporary table ' ~ name ~ ' as ' ~ select ~ '\n; analyze ' ~ name) %}
    {{ return(name) }}
{% endmacro %}


{# dbt asks the information schema, which omits materialised views. #}
{% macro described(relation) %}
    {{ return(uplift.fetch('select cast(attname as text) as name, format_type(atttypid, null) as dtype from pg_attribute'
        ~ ' where attnum > 0 and not attisdropped and attrelid = to_regclass(' ~ uplift.text(relation | string) ~ ') order by attnum')) }}
{% endmacro %}


{# Compiling the long formulas takes longer than running them, and the planner takes them for filters that keep
   almost no row, after which it would join in nested loops. The settings end with the model's connection. #}
{% macro tune_session(plan) %}
    {% do run_query('set jit = off; set enable_nestloop = off') %}
{% endmacro %}
