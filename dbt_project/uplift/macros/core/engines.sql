{# What PostgreSQL and Spark need around the models. There `uplift build` runs the Python steps, between dbt runs. #}

{# The stub of a Python step. Only the stored models, and what is read off them, can serve a plain `dbt run`. #}
{% macro outside(plan, name, reads, types) %}
    {% for each in reads %}
        {% do uplift.step_relation(plan, each) %}
    {% endfor %}
    {% set trainable = uplift.step(plan, 'checks') ~ " where check_name = 'training_units' and status = 'pass'" if name == 'model' %}
    {% if uplift.is_building() %}
        {% if name not in ('model', 'model_facts', 'tree') %}
            {{ uplift.stop(this.identifier ~ ' needs Python, which dbt cannot run on this warehouse. Run `uplift build` in place of `dbt run`.') }}
        {% elif not load_relation(this) or (trainable and uplift.count_rows(trainable) and not uplift.has_declared_model(plan)) %}
            {{ uplift.stop('No model of ' ~ plan.name ~ ' is stored for this declaration, and dbt cannot train on this warehouse. Run `uplift build`.') }}
        {% endif %}
    {% endif %}
    {#- Its columns, for `--empty`. The ids are those of the first table of units that it reads. #}
    select
        {%- for column, type in types.items() %}
        {{ uplift.literal(none, type) ~ ' as ' if type }}{{ uplift.quote(column) }}{{ ',' if not loop.last }}
        {%- endfor %}
    from ({{ uplift.step(plan, reads | select('in', ('frame', 'observed')) | first or reads[0]) }}) as units
    where false
{% endmacro %}


{% macro has_declared_model(plan) %}
    {% set newest = uplift.fetch('select declaration_hash from ' ~ this ~ ' order by model_version desc limit 1') %}
    {{ return(newest and newest[0].declaration_hash == plan.model_hash) }}
{% endmacro %}


{% materialization uplift_outside, default %}
    {% if load_cached_relation(this) %}
        {% do store_raw_result('main', message='KEPT', code='KEPT', rows_affected=0) %}
        {{ return({'relations': []}) }}
    {% endif %}
    {% set new = this.incorporate(type='table') %}
    {% call statement('main') %}{{ create_table_as(false, new, compiled_code) }}{% endcall %}
    {% do adapter.commit() %}
    {{ return({'relations': [new]}) }}
{% endmaterialization %}


{# Compiling the long formulas takes PostgreSQL longer than running them, and it takes them for filters that keep
   almost no row, after which it would join in nested loops. The settings end with the model's connection. #}
{% macro tune_session() %}
    {% if target.type == 'postgres' and uplift.is_building() %}
        {% do run_query('set jit = off; set enable_nestloop = off') %}
    {% endif %}
{% endmacro %}


{# dbt's own tables and views are dropped with all views on them, so running one experiment would take the shared
   views from all. These two keep the relation for as long as its columns stay the same. #}
{% materialization uplift_table, adapter='postgres' %}
    {{ return(uplift.rebuild_in_place('table')) }}
{% endmaterialization %}


{% materialization uplift_view, adapter='postgres' %}
    {{ return(uplift.rebuild_in_place('view')) }}
{% endmaterialization %}


{% macro rebuild_in_place(type) %}
    {% set old, new = load_cached_relation(this), this.incorporate(type=type) %}
    {{ run_hooks(pre_hooks, inside_transaction=false) }}
    {{ run_hooks(pre_hooks, inside_transaction=true) }}
    {% call statement('main') %}
        create temporary {{ type }} uplift_draft as {{ sql }}
    {% endcall %}
    {% set columns = "select attname, atttypid, atttypmod from pg_attribute where attnum > 0 and attrelid = to_regclass(%s) order by attnum" %}
    {% set is_kept = old and old.type == type and uplift.fetch(columns % "'uplift_draft'") == uplift.fetch(columns % uplift.text(new | string)) %}
    {% if old and not is_kept %}
        {% do adapter.drop_relation(old) %}
    {% endif %}
    {% call statement('replace') %}
        {% if type == 'view' %}
            create or replace view {{ new }} as {{ sql }}
            ;
        {% else %}
            {{ 'truncate ' ~ new ~ '; insert into ' ~ new if is_kept else 'create table ' ~ new ~ ' as' }} select * from uplift_draft;
            analyze {{ new }};
        {% endif %}
        drop {{ type }} uplift_draft
    {% endcall %}
    {{ run_hooks(post_hooks, inside_transaction=true) }}
    {% do apply_grants(new, config.get('grants'), should_revoke=is_kept) %}
    {% do persist_docs(new, model) %}
    {% do adapter.commit() %}
    {{ run_hooks(post_hooks, inside_transaction=false) }}
    {{ return({'relations': [new]}) }}
{% endmacro %}
