{% materialization uplift_view, adapter='spark' %}
    {{ return(materialization_view_spark()) }}
{% endmaterialization %}


{% materialization uplift_store, adapter='spark' %}
    {{ return(materialization_incremental_spark()) }}
{% endmaterialization %}


{# dbt-spark's table, which also drops what the step has kept beside it. #}
{% macro write_table(select) %}
    {% set old, new = load_cached_relation(this), this.incorporate(type='table') %}
    {{ run_hooks(pre_hooks) }}
    {% if old and not ((old.is_delta or old.is_iceberg) and config.get('file_format') in ('delta', 'iceberg')) %}
        {% do adapter.drop_relation(old) %}
    {% endif %}
    {% call statement('main') %}{{ create_table_as(false, new, select) }}{% endcall %}
    {% for kept in run_query('show tables in ' ~ new.without_identifier() ~ ' like ' ~ uplift.text(new.identifier ~ '__uplift_kept_*')) %}
        {% do run_query('drop table ' ~ new.replace_path(identifier=kept[1])) %}
    {% endfor %}
    {% do apply_grants(new, config.get('grants'), should_revoke(old, full_refresh_mode=true)) %}
    {% do persist_docs(new, model) %}
    {{ run_hooks(post_hooks) }}
    {{ return({'relations': [new]}) }}
{% endmacro %}
