{# DuckDB's dialect.sql explains each of these. #}

{% macro engine() %}
    {{ return({
        'type': 'spark',
        'runs_python': false,
        'writes_files': false,
        'has_databases': false,
        'is_distributed': true,
        'is_case_sensitive': false,
        'casts_booleans': true,
        'zoned_types': 'timestamp$',
        'create_as': 'using parquet as',
        'empty': 'truncate table',
        'md5_number': 'cast(conv(substr(md5({0}), 1, 8), 16, 10) as bigint)',
        'quick_hash': 'hash({0})',
        'seconds': "interval '{0} seconds'",
        'zoned_to_utc': "timestampadd(microsecond, unix_micros({0}), timestamp_ntz '1970-01-01')",
        'from_epoch': "timestampadd(microsecond, {0}, timestamp_ntz '1970-01-01')",
        'local_to_utc': "convert_timezone({1}, 'UTC', {0})",
        'utc_to_local': "convert_timezone('UTC', {1}, {0})",
        'microseconds_between': 'timestampdiff(microsecond, {0}, {1})',
        'not_materialized': '',
    }) }}
{% endmacro %}


{% macro quote(name) -%}
    `{{ name | replace('`', '``') }}`
{%- endmacro %}


{# Spark reads backslashes in a literal, and would put a setting's value in place of ${name}. #}
{% macro text(value) -%}
    '{{ value | replace('\\', '\\\\') | replace("'", "\\'") | replace('${', '$\\u007b') }}'
{%- endmacro %}


{% macro type(name) -%}
    {{ {'text': 'string', 'bytea': 'binary', 'timestamp': 'timestamp_ntz'}.get(name, name) }}
{%- endmacro %}


{% macro row_hash(alias, columns) -%}
    xxhash64({{ alias }}.*)
{%- endmacro %}


{% macro stacked(rows, kept, values, name) -%}
    select
        {%- for column in kept %} {{ column }},{% endfor %}
        stack({{ values | length }}{% for feature, value in values.items() %}, {{ uplift.text(feature) }}, {{ value }}{% endfor %}) as (feature, {{ name }})
    from {{ rows }}
{%- endmacro %}


{% macro json_objects(rows, kept, array, columns) -%}
    select {{ kept }}, inline(from_json({{ array }}, 'array<struct<{{ uplift.fields(columns) }}>>')) from ({{ rows }}) as holders
{%- endmacro %}


{# Spark has no information schema. #}
{% macro tables_named(name) %}
    {% set locations = [] %}
    {% for schema in run_query('show schemas').columns[0] if run_query('show tables in ' ~ uplift.quote(schema) ~ ' like ' ~ uplift.text(name)) | length %}
        {% do locations.append({'database': none, 'schema': schema, 'identifier': name}) %}
    {% endfor %}
    {{ return(locations) }}
{% endmacro %}
