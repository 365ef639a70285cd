{# What hand-written macros spell differently by engine. This file explains all that an engine's own must define.

   `spelt` fills in the templates of `engine`:
     md5_number        the first eight hexadecimal digits of a text's MD5, as a number
     quick_hash        a whole number that spreads values evenly; unlike `unit_hash` it differs by engine
     *_to_utc          a timestamp without a zone, from one with a zone, or from a local one and its zone. An infinite time has no epoch
     from_epoch        the same from microseconds since 1970
     not_materialized  follows the `as` of a common table expression that is large and cheap to read again

   An engine may leave out `count_if_distinct`, `scratch_table` and `tune_session`. It may add `described`, `tables_named` and
   `after_shared_model`, where dbt's or the information schema's way does not serve. #}

{% macro engine() %}
    {{ return({
        'type': 'duckdb',
        'runs_python': true,
        'writes_files': true,
        'has_databases': true,
        'is_distributed': false,
        'is_case_sensitive': false,
        'casts_booleans': true,
        'zoned_types': 'timestamp with time zone|timestamptz',
        'create_as': 'as',
        'empty': 'truncate table',
        'md5_number': "cast('0x' || substr(md5({0}), 1, 8) as bigint)",
        'quick_hash': 'hash({0})',
        'seconds': "interval '{0} seconds'",
        'zoned_to_utc': 'coalesce(make_timestamp(epoch_us({0})), cast({0} as timestamp))',
        'from_epoch': 'make_timestamp({0})',
        'local_to_utc': 'coalesce(make_timestamp(epoch_us(timezone({1}, {0}))), cast(timezone({1}, {0}) as timestamp))',
        'utc_to_local': "timezone({1}, timezone('UTC', {0}))",
        'microseconds_between': '(epoch_us({1}) - epoch_us({0}))',
        'not_materialized': 'not materialized',
    }) }}
{% endmacro %}


{% macro quote(name) -%}
    "{{ name | replace('"', '""') }}"
{%- endmacro %}


{% macro text(value) -%}
    '{{ value | replace("'", "''") }}'
{%- endmacro %}


{# The name for text, double, bigint, integer, smallint, boolean, bytea or timestamp. #}
{% macro type(name) -%}
    {{ name }}
{%- endmacro %}


{# 64 bits that depend on a whole row of the table `alias`, which has these `columns`. #}
{% macro row_hash(alias, columns) -%}
    hash({{ alias }})
{%- endmacro %}


{# The rows, if a quick count shows that no id repeats. A bit for each possible id spares a hash table of all units. #}
{% macro count_if_distinct(id, rows) %}
    {% set ids = uplift.fetch('select count(*) as n, min(' ~ id.sql ~ ') as low, max(' ~ id.sql ~ ') as high from ' ~ rows)[0] %}
    {% set is_dense = id.kind == 'integer' and ids.low is not none and ids.high - ids.low < [64 * ids.n, 10 ** 9] | min and [-ids.low, ids.high] | max < 2 ** 62 %}
    {% set distinct = 'bit_count(bitstring_agg(cast(' ~ id.sql ~ ' as bigint) - (' ~ ids.low | int ~ '), 0, ' ~ (ids.high - ids.low) | int ~ '))'
        if is_dense else 'count(distinct ' ~ id.sql ~ ')' %}
    {{ return(ids.n if uplift.fetch('select ' ~ distinct ~ ' as n from ' ~ rows)[0].n == ids.n else none) }}
{% endmacro %}


{# A row for each row of the table `rows` and entry of `values`: the `kept` columns, `feature`, and the column `name`.
   A union of selects would take time and memory that grow with the square of their number. #}
{% macro stacked(rows, kept, values, name) -%}
    select {% for column in kept %}{{ column }}, {% endfor %}unnest([{{ uplift.texts(values) }}]) as feature, unnest([{{ values.values() | join(', ') }}]) as {{ name }}
    from {{ rows }}
{%- endmacro %}


{# A select of the objects in the JSON array that each of `rows` holds, as `columns`, after the row's columns `kept`. #}
{% macro json_objects(rows, kept, array, columns) -%}
    select {{ kept }}, unnest(from_json({{ array }}, '[{{ tojson(columns) }}]'), recursive := true) from ({{ rows }}) as holders
{%- endmacro %}


{# Stores a select until the model is built, and gives the table. #}
{% macro scratch_table(name, select) %}
    {% do run_query('create or replace temporary table ' ~ name ~ ' as ' ~ select) %}
    {{ return(name) }}
{% endmacro %}


{# DuckDB 2.0 takes many minutes to place hundreds of a view's columns among its joins. This ends with the run. #}
{% macro tune_session(plan) %}
    {% set select %}
        select concat_ws(',', nullif(current_setting('disabled_optimizers'), ''), name) as names
        from duckdb_optimizers()
        where name = 'projection_placement' and not contains(current_setting('disabled_optimizers'), name)
    {% endset %}
    {% for row in (uplift.fetch(select) if plan.columns | length > 30 else []) %}
        {% do run_query('set disabled_optimizers = ' ~ uplift.text(row.names)) %}
    {% endfor %}
{% endmacro %}
