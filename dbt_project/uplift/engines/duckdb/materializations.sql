{# DuckDB replaces a relation in one statement. dbt's own drafts, renames and drops take longer than most models do. #}

{% materialization uplift_table, adapter='duckdb' %}
    {{ return(uplift.left_as_it_is() if uplift.is_marked(sql, 'unchanged') else uplift.replace_relation('view' if uplift.is_marked(sql, 'view') else 'table')) }}
{% endmaterialization %}


{% materialization uplift_view, adapter='duckdb' %}
    {{ return(uplift.replace_relation('view')) }}
{% endmaterialization %}


{% materialization uplift_store, adapter='duckdb' %}
    {{ return(materialization_incremental_duckdb()) }}
{% endmaterialization %}


{# A step that stores its rows adds them, and any other replaces its table. #}
{% materialization uplift_python, adapter='duckdb', supported_languages=['python'] %}
    {% set plan, step = uplift.own_step() %}
    {% if (step == 'scores' or (step == 'model' and not uplift.is_retrain_requested(plan))) and uplift.is_unchanged(plan) %}
        {{ return(uplift.left_as_it_is()) }}
    {% endif %}
    {% set old, new = load_cached_relation(this), this.incorporate(type='table') %}
    {% set draft = make_intermediate_relation(new) %}
    {% do drop_relation_if_exists(load_cached_relation(draft)) %}
    {{ run_hooks(pre_hooks, inside_transaction=false) }}
    {{ run_hooks(pre_hooks) }}
    {% call statement('main', language='python') %}{{ create_table_as(false, draft, compiled_code, 'python') }}{% endcall %}
    {% if old and plan.python_steps[step].adds_rows %}
        {% do process_schema_changes('append_new_columns', draft, old) %}
        {% do run_query('insert into ' ~ new ~ ' by name select * from ' ~ draft ~ '; drop table ' ~ draft) %}
    {% else %}
        {#- In one transaction. dbt's own drop is committed at once, so a kill would leave the shared views without the table. #}
        {% call statement('replace') %}
            {{ 'drop ' ~ old.type ~ ' ' ~ old ~ ';' if old }}
            alter table {{ draft }} rename to {{ uplift.quote(new.identifier) }}
        {% endcall %}
        {% do adapter.cache_dropped(old) if old and old.type != 'table' %}
    {% endif %}
    {{ run_hooks(post_hooks) }}
    {% do persist_docs(new, model) %}
    {% do adapter.commit() %}
    {{ run_hooks(post_hooks, inside_transaction=false) }}
    {{ return({'relations': [new]}) }}
{% endmaterialization %}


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
