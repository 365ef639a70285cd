{# `export.store` keeps what no run can make again as Parquet files, for a DuckDB file that may not outlast its machine. #}

{# For each file, its table's location and the columns that identify what was stored at once. #}
{% macro stored_tables() %}
    {% set folder = (uplift.declared_export() or {}).get('store') if uplift.engine().writes_files %}
    {% if not folder %}
        {{ return({}) }}
    {% endif %}
    {% set tables = {'uplift_policy_store': (uplift.policy_store_location(), ['experiment', 'name'])} %}
    {% for name in uplift.synced_experiments() %}
        {% for kind, key in {'history': ['round', 'cohort'], 'model': ['model_version']}.items() if uplift.model_node(name ~ '_' ~ kind) %}
            {% do tables.update({name ~ '_' ~ kind: (uplift.location_of(uplift.model_node(name ~ '_' ~ kind)), key)}) %}
        {% endfor %}
    {% endfor %}
    {% set files = {} %}
    {% for name, table in tables.items() %}
        {% do files.update({uplift.export_folder(folder) ~ '/' ~ name ~ '.parquet': table}) %}
    {% endfor %}
    {{ return(files) }}
{% endmacro %}


{% macro restore_stores() %}
    {% for file, (location, key) in uplift.stored_tables().items() if uplift.count_rows('select * from glob(' ~ uplift.text(uplift.glob_literal(file)) ~ ')') %}
        {% set rows, table = 'select * from read_parquet(' ~ uplift.text(uplift.glob_literal(file)) ~ ', hive_partitioning = false)', uplift.found_at(location) %}
        {% if not table %}
            {% do uplift.create_table_at(location, rows) %}
        {% elif uplift.count_rows(uplift.rows_missing_from(rows, 'select * from ' ~ table, key)) %}
            {% do uplift.commit('create or replace table ' ~ table ~ ' as select * from ' ~ table ~ ' union all by name '
                ~ uplift.rows_missing_from(rows, 'select * from ' ~ table, key)) %}
        {% endif %}
    {% endfor %}
{% endmacro %}


{# A copy never loses a row, even to an outdated warehouse file. #}
{% macro copy_stores() %}
    {% do uplift.restore_stores() %}
    {% for file, (location, key) in uplift.stored_tables().items() if uplift.found_at(location) %}
        {% do uplift.make_folder(file.rpartition('/')[0]) %}
        {% do uplift.write_file('select * from ' ~ uplift.table_at(location), file, 'format parquet') %}
    {% endfor %}
{% endmacro %}
