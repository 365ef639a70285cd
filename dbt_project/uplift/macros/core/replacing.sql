{# DuckDB replaces a relation in one statement. dbt's own drafts, renames and drops take longer than most models do. #}

{% materialization uplift_table, adapter='duckdb' %}
    {{ return(uplift.left_as_it_is() if uplift.is_marked('unchanged') else uplift.replace_relation('view' if uplift.is_marked('view') else 'table')) }}
{% endmaterialization %}


{% materialization uplift_view, adapter='duckdb' %}
    {{ return(uplift.replace_relation('view')) }}
{% endmaterialization %}


{# DuckDB 2.0 takes many minutes to place hundreds of a view's columns among its joins. This ends with the run. #}
{% macro spare_wide_views(plan) %}
    {% if target.type == 'duckdb' and plan.columns | length > 30 and uplift.is_building() %}
        {% set select %}
            select concat_ws(',', nullif(current_setting('disabled_optimizers'), ''), name) as names
            from duckdb_optimizers()
            where name = 'projection_placement' and not contains(current_setting('disabled_optimizers'), name)
        {% endset %}
        {% for row in uplift.fetch(select) %}
            {% do run_query('set disabled_optimizers = ' ~ uplift.text(row.names)) %}
        {% endfor %}
    {% endif %}
{% endmacro %}


{% macro replace_relation(type) %}
    {% set old, new = load_cached_relation(this), this.incorporate(type=type) %}
    {{ run_hooks(pre_hooks, inside_transaction=false) }}
    {{ run_hooks(pre_hooks, inside_transaction=true) }}
    {% call statement('main') %}
        {{ config.get('sql_header') or '' }}
        {{ 'drop ' ~ old.type ~ ' ' ~ old ~ ';' if old and old.type != type }}
        create or replace {{ type }} {{ new }} as {{ sql }}
    {% endcall %}
    {% do adapter.cache_dropped(old) if old and old.type != type %}
    {{ run_hooks(post_hooks, inside_transaction=true) }}
    {% do persist_docs(new, model) %}
    {% do adapter.commit() %}
    {{ run_hooks(post_hooks, inside_transaction=false) }}
    {{ return({'relations': [new]}) }}
{% endmacro %}
