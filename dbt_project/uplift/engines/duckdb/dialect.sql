{# What hand-written macros spell differently by engine. Each engine's folder defines all of these; this one explains them. #}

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


{# The first eight hexadecimal digits of a text's MD5, as a number. #}
{% macro md5_number(text) -%}
    cast('0x' || substr(md5({{ text }}), 1, 8) as bigint)
{%- endmacro %}


{# A whole number that spreads values evenly. Unlike `unit_hash` it differs by engine. #}
{% macro quick_hash(value) -%}
    hash({{ value }})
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


{% macro seconds(count) -%}
    interval '{{ count }} seconds'
{%- endmacro %}


{# A time with a zone, as a UTC timestamp without one. An infinite time has no epoch. #}
{% macro zoned_to_utc(time) -%}
    coalesce(make_timestamp(epoch_us({{ time }})), cast({{ time }} as timestamp))
{%- endmacro %}


{# Microseconds since 1970, as a UTC timestamp without a zone. #}
{% macro from_epoch(microseconds) -%}
    make_timestamp({{ microseconds }})
{%- endmacro %}


{% macro local_to_utc(time, zone) -%}
    {{ uplift.zoned_to_utc('timezone(' ~ uplift.text(zone) ~ ', ' ~ time ~ ')') }}
{%- endmacro %}


{% macro utc_to_local(time, zone) -%}
    timezone({{ uplift.text(zone) }}, timezone('UTC', {{ time }}))
{%- endmacro %}


{% macro microseconds_between(start, end) -%}
    (epoch_us({{ end }}) - epoch_us({{ start }}))
{%- endmacro %}


{# Follows the `as` of a common table expression that is large and cheap to read again. #}
{% macro not_materialized() -%}
    not materialized
{%- endmacro %}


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


{# A relation's columns, each with its `name` and `dtype`. #}
{% macro described(relation) %}
    {{ return(adapter.get_columns_in_relation(relation)) }}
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


{% macro after_shared_model() %}
{% endmacro %}


{# The location of each table of this name that the target can see. #}
{% macro tables_named(name) %}
    {{ return(uplift.tables_in_information_schema(name)) }}
{% endmacro %}
