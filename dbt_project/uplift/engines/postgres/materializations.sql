{# dbt's own tables and views are dropped with all views on them: the shared ones, and those of dashboards.
   These keep the relation for as long as it loses no column. #}
{% materialization uplift_view, adapter='postgres' %}
    {{ return(uplift.rebuild_in_place('view', sql)) }}
{% endmaterialization %}


{% materialization uplift_store, adapter='postgres' %}
    {{ return(materialization_incremental_default()) }}
{% endmaterialization %}


{% macro write_table(select) %}
    {{ return(uplift.rebuild_in_place('table', select)) }}
{% endmacro %}


{% macro rebuild_in_place(type, select) %}
    {% set old, new = load_cached_relation(this), this.incorporate(type=type) %}
    {{ run_hooks(pre_hooks, inside_transaction=false) }}
    {{ run_hooks(pre_hooks, inside_transaction=true) }}
    {% call statement('main') %}
        create temporary {{ type }} uplift_draft as {{ select }}
    {% endcall %}
    {% set before, after = uplift.typed_columns(new), uplift.typed_columns('uplift_draft') %}
    {% set is_kept = old and old.type == type and (after[:before | length] == before if type == 'view' else not before | reject('in', after) | list) %}
    {% if old and not is_kept %}
        {% do adapter.drop_relation(old) %}
    {% endif %}
    {% call statement('replace') %}
        {% if type == 'view' %}
            create or replace view {{ new }} as {{ select }}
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
{% macro after_shared_model() %}
    {% set type = config.get('materialized') if execute %}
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
