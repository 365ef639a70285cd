{# DuckDB's dialect.sql explains each of these. Trino subtracts times to the millisecond. #}

{% macro engine() %}
    {{ return({
        'type': 'trino',
        'runs_python': false,
        'writes_files': false,
        'has_databases': true,
        'is_distributed': true,
        'is_case_sensitive': false,
        'casts_booleans': true,
        'zoned_types': 'timestamp.* with time zone',
        'create_as': 'as',
        'empty': 'delete from',
        'md5_number': 'from_base(substr(to_hex(md5(to_utf8({0}))), 1, 8), 16)',
        'quick_hash': 'from_big_endian_64(xxhash64(to_utf8(cast({0} as varchar))))',
        'seconds': "(interval '1' second * {0})",
        'zoned_to_utc': "cast(at_timezone({0}, 'UTC') as timestamp(6))",
        'from_epoch': "cast(at_timezone(from_unixtime_nanos(cast({0} as decimal(30, 0)) * 1000), 'UTC') as timestamp(6))",
        'local_to_utc': "cast(at_timezone(with_timezone({0}, {1}), 'UTC') as timestamp(6))",
        'utc_to_local': "cast(at_timezone(with_timezone({0}, 'UTC'), {1}) as timestamp(6))",
        'microseconds_between': "(date_diff('millisecond', {0}, {1}) * 1000)",
        'not_materialized': '',
    }) }}
{% endmacro %}


{% macro quote(name) -%}
    "{{ name | replace('"', '""') }}"
{%- endmacro %}


{# dbt-trino splits statements at semicolons, and takes a backslash to escape a quote. #}
{% macro text(value) -%}
    {%- set plain = value | replace("'", "''") -%}
    {{ "U&'" ~ plain | replace('\\', '\\005c') | replace(';', '\\003b') ~ "'" if '\\' in plain or ';' in plain else "'" ~ plain ~ "'" }}
{%- endmacro %}


{# Iceberg has no smallint. #}
{% macro type(name) -%}
    {{ {'text': 'varchar', 'bytea': 'varbinary', 'timestamp': 'timestamp(6)', 'smallint': 'integer'}.get(name, name) }}
{%- endmacro %}


{% macro row_hash(alias, columns) -%}
    {%- set values = [] -%}
    {%- for column in columns.values() %}{% do values.append('cast(' ~ alias ~ '.' ~ column.sql ~ ' as varchar)') %}{% endfor -%}
    {{ uplift.spelt('quick_hash', 'array_join(array[' ~ values | join(', ') ~ "], '|', '-')") }}
{%- endmacro %}


{% macro stacked(rows, kept, values, name) -%}
    select {% for column in kept %}{{ column }}, {% endfor %}uplift_feature as feature, uplift_value as {{ name }}
    from {{ rows }}
    cross join unnest(array[{{ uplift.texts(values) }}], array[{{ values.values() | join(', ') }}]) as uplift_stack (uplift_feature, uplift_value)
{%- endmacro %}


{# Its JSON has no NaN. #}
{% macro json_objects(rows, kept, array, columns) -%}
    select {{ kept }}, objects.*
    from ({{ rows }}) as holders
    cross join unnest(cast(json_parse(regexp_replace({{ array }}, '("[a-z]+": )(NaN|-?Infinity)', '$1null')) as array(row({{ uplift.fields(columns) }})))) as objects
{%- endmacro %}


{% macro described(relation) %}
    {{ return(uplift.fetch('select column_name as name, data_type as dtype from ' ~ uplift.quote(relation.database) ~ '.information_schema.columns where table_schema = '
        ~ uplift.text(relation.schema | lower) ~ ' and table_name = ' ~ uplift.text(relation.identifier | lower) ~ ' order by ordinal_position')) }}
{% endmacro %}
