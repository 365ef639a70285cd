{% materialization uplift_view, adapter='trino' %}
    {{ return(materialization_view_trino()) }}
{% endmaterialization %}


{% materialization uplift_store, adapter='trino' %}
    {{ return(materialization_incremental_trino()) }}
{% endmaterialization %}


{# Iceberg replaces a table in one commit. What the step has kept beside it is then dropped. #}
{% macro write_table(select) %}
    {% set old, new = load_cached_relation(this), this.incorporate(type='table') %}
    {{ run_hooks(pre_hooks) }}
    {% call statement('main') %}create or replace table {{ new }} {{ properties() }} as {{ select }}{% endcall %}
    {% for kept in run_query('show tables from ' ~ new.without_identifier() ~ ' like ' ~ uplift.text(new.identifier ~ '__uplift_kept_%')) %}
        {% do run_query('drop table ' ~ new.replace_path(identifier=kept[0])) %}
    {% endfor %}
    {% do apply_grants(new, config.get('grants'), should_revoke(old, full_refresh_mode=true)) %}
    {% do persist_docs(new, model) %}
    {{ run_hooks(post_hooks) }}
    {{ return({'relations': [new]}) }}
{% endmacro %}
