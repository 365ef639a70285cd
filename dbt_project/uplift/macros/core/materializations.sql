{# The materializations that an engine does not define. On an adapter that is not served, they build nothing and fail nothing. #}

{% macro say_unserved() %}
    {% for name in uplift.synced_experiments() if uplift.model_node(name ~ '_spec').unique_id in selected_resources %}
        {% do log('[uplift] ' ~ name ~ ' is not built: the engine does not run on ' ~ target.type ~ ' with dbt ' ~ dbt_version ~ '. `uplift init --side DIR` runs it beside this warehouse.', info=true) %}
    {% endfor %}
{% endmacro %}


{% macro write_step(select) %}
    {{ return(uplift.left_as_it_is() if uplift.is_marked(select, 'unchanged') else uplift.write_table(select)) }}
{% endmacro %}


{% materialization uplift_table, default, supported_languages=['sql', 'python'] %}
    {{ return(uplift.write_step(sql) if uplift.is_served() else uplift.left_as_it_is('SKIPPED')) }}
{% endmaterialization %}


{% materialization uplift_view, default, supported_languages=['sql', 'python'] %}
    {{ return(uplift.left_as_it_is('SKIPPED')) }}
{% endmaterialization %}


{% materialization uplift_store, default, supported_languages=['sql', 'python'] %}
    {{ return(uplift.left_as_it_is('SKIPPED')) }}
{% endmaterialization %}


{% materialization uplift_python, default, supported_languages=['sql', 'python'] %}
    {{ return(uplift.without_python() if uplift.is_served() else uplift.left_as_it_is('SKIPPED')) }}
{% endmaterialization %}
