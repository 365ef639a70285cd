{# What happens around each dbt run that selects a model of the engine. #}

{% macro before_run() %}
    {% if uplift.is_running() and not uplift.is_served() %}
        {% do uplift.say_unserved() %}
    {% elif uplift.runs_engine() %}
        {% do uplift.create_policy_store() %}
        {% if uplift.is_building() %}
            {% do uplift.restore_stores() %}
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
    {% if uplift.is_running() and uplift.is_served() %}
        {% for id in selected_resources if id.startswith('model.') and 'uplift' in graph.nodes[id].tags %}
            {{ return(true) }}
        {% endfor %}
    {% endif %}
    {{ return(false) }}
{% endmacro %}
