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


{% macro md5_number(text) -%}
    cast(conv(substr(md5({{ text }}), 1, 8), 16, 10) as bigint)
{%- endmacro %}


{% macro quick_hash(value) -%}
    hash({{ value }})
{%- endmacro %}


{% macro row_hash(alias, columns) -%}
    xxhash64({{ alias }}.*)
{%- endmacro %}


{% macro count_if_distinct(id, rows) %}
    {{ return(none) }}
{% endmacro %}


{% macro seconds(count) -%}
    interval '{{ count }} seconds'
{%- endmacro %}


{% macro zoned_to_utc(time) -%}
    {{ uplift.from_epoch('unix_micros(' ~ time ~ ')') }}
{%- endmacro %}


{% macro from_epoch(microseconds) -%}
    timestampadd(microsecond, {{ microseconds }}, timestamp_ntz '1970-01-01')
{%- endmacro %}


{% macro local_to_utc(time, zone) -%}
    convert_timezone({{ uplift.text(zone) }}, 'UTC', {{ time }})
{%- endmacro %}


{% macro utc_to_local(time, zone) -%}
    convert_timezone('UTC', {{ uplift.text(zone) }}, {{ time }})
{%- endmacro %}


{% macro microseconds_between(start, end) -%}
    timestampdiff(microsecond, {{ start }}, {{ end }})
{%- endmacro %}


{% macro not_materialized() -%}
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


{% macro scratch_table(name, select) %}
    {{ return(uplift.table_beside(name, select)) }}
{% endmacro %}


{% macro described(relation) %}
    {{ return(adapter.get_columns_in_relation(relation)) }}
{% endmacro %}


{% macro tune_session(plan) %}
{% endmacro %}


{% macro after_shared_model() %}
{% endmacro %}


{% macro tables_named(name) %}
    {% set locations = [] %}
    {% for schema in run_query('show schemas').columns[0] if run_query('show tables in ' ~ uplift.quote(schema) ~ ' like ' ~ uplift.text(name)) | length %}
        {% do locations.append({'database': none, 'schema': schema, 'identifier': name}) %}
    {% endfor %}
    {{ return(locations) }}
{% endmacro %}
