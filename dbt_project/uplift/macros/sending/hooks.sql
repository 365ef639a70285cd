{# What happens around each dbt run that selects a model of the engine. #}

{% macro before_run() %}
    {% if uplift.runs_engine() %}
        {% do uplift.create_policy_store() %}
        {% if uplift.is_building() %}
            {% set recorded = uplift.recorded_locations() %}
            {% do uplift.withdraw_due_lists(recorded) %}
            {% do uplift.record_current_locations(recorded) %}
        {% endif %}
    {% endif %}
{% endmacro %}


{% macro after_run(results) %}
    {% if uplift.runs_engine() and uplift.is_building() %}
        {% do uplift.withdraw_failed_lists(results) %}
        {% do uplift.export_after_run() %}
    {% endif %}
{% endmacro %}


{% macro runs_engine() %}
    {% if uplift.is_running() %}
        {% for id in selected_resources if id.startswith('model.') and 'uplift' in graph.nodes[id].tags %}
            {{ return(true) }}
        {% endfor %}
    {% endif %}
    {{ return(false) }}
{% endmacro %}
