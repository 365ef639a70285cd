{# What PostgreSQL and Spark need around the models. There `uplift build` runs the Python steps, between dbt runs. #}

{# The stub of a Python step. Only the stored models and the policy tree can serve a plain `dbt run`. #}
{% macro outside(plan, name, reads, types) %}
    {% for each in reads %}
        {% do uplift.step_relation(plan, each) %}
    {% endfor %}
    {% set trainable = uplift.step(plan, 'checks') ~ " where check_name = 'training_units' and status = 'pass'" if name == 'model' %}
    {% if uplift.is_building() %}
        {% if name not in ('model', 'tree') %}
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
    from ({{ uplift.step(plan, reads | select('in', ('frame', 'units')) | first or reads[0]) }}) as units
    where false
{% endmacro %}


{% macro has_declared_model(plan) %}
    {% set newest = uplift.fetch('select declaration_hash from ' ~ this ~ ' order by model_version desc limit 1') %}
    {{ return(newest and newest[0].declaration_hash == plan.model_hash) }}
{% endmacro %}


{% materialization uplift_outside, default %}
    {% if load_cached_relation(this) %}
        {{ return(uplift.left_as_it_is()) }}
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


{# dbt's own tables and views are dropped with all views on them: the shared ones, and those of dashboards.
   These two keep the relation for as long as it loses no column. #}
{% materialization uplift_table, adapter='postgres' %}
    {{ return(uplift.left_as_it_is() if uplift.is_marked('unchanged') else uplift.rebuild_in_place('table')) }}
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
    {% set before, after = uplift.typed_columns(new), uplift.typed_columns('uplift_draft') %}
    {% set is_kept = old and old.type == type and (after[:before | length] == before if type == 'view' else not before | reject('in', after) | list) %}
    {% if old and not is_kept %}
        {% do adapter.drop_relation(old) %}
    {% endif %}
    {% call statement('replace') %}
        {% if type == 'view' %}
            create or replace view {{ new }} as {{ sql }}
            ;
        {% elif is_kept %}
            truncate {{ new }};
            {% for column in after if column not in before %}
            alter table {{ new }} add column {{ column.name }} {{ column.type }};
            {% endfor %}
            insert into {{ new }} ({{ after | join(', ', attribute='name') }}) select * from uplift_draft;
            analyze {{ new }};
        {% else %}
            create table {{ new }} as select * from uplift_draft;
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


{% macro typed_columns(relation) %}
    {{ return(uplift.fetch('select quote_ident(attname) as name, format_type(atttypid, atttypmod) as type from pg_attribute'
        ~ ' where attnum > 0 and not attisdropped and attrelid = to_regclass(' ~ uplift.text(relation | string) ~ ') order by attnum')) }}
{% endmacro %}


{# Where a project's own `+materialized` builds the shared models, dbt has by now set the former relation aside, and
   will drop it with all views on it. So that one is refilled, and the two change places. #}
{% macro keep_dependent_views() %}
    {% set type = config.get('materialized') if execute and target.type == 'postgres' %}
    {% if type in ('table', 'view') %}
        {% set new = this.incorporate(type=type) %}
        {% set former, aside = load_cached_relation(make_backup_relation(new, type)), make_intermediate_relation(new) %}
        {% if former and former.type == type and uplift.typed_columns(former) == uplift.typed_columns(new) %}
            {% do run_query('create or replace view ' ~ former ~ ' as ' ~ model.compiled_code if type == 'view'
                else 'truncate ' ~ former ~ '; insert into ' ~ former ~ ' select * from ' ~ new) %}
            {% for old_name, new_name in ((new, aside), (former, new), (aside, former)) %}
                {% do adapter.rename_relation(old_name, new_name) %}
            {% endfor %}
        {% endif %}
    {% endif %}
{% endmacro %}
