{# The engine records times in UTC without a zone. Read back as an input, they are not in the declared `time_zone`. #}
{% macro utc_columns(input, columns) %}
    {% set naive = columns | select('in', ['assigned_at', 'as_of', (input.at or input.valid_from or '') | lower]) | list %}
    {% set node = graph.nodes.get('model.' ~ project_name ~ '.' ~ input.model) if execute and input.model %}
    {% if input.model == 'uplift_history' or 'comparator_action' in columns or (node and 'uplift' in node.tags and node.tags | select('in', uplift.declarations()) | list) %}
        {{ return(naive | select('in', ('assigned_at', 'as_of')) | list) }}
    {% endif %}

    {#- A model of the user's may pass the times on under any name, or convert them. Its values tell which. #}
    {% set time = columns.get((input.at or input.valid_from or '') | lower) %}
    {% set has_zone = uplift.declarations().values() | select('mapping') | selectattr('time_zone') | list %}
    {% for history in (uplift.histories_behind(node) if node and has_zone and time and time.kind == 'time' else []) %}
        {% set same = 'select 1 as found from ' ~ uplift.input_relation(input) ~ ' where ' ~ time.sql ~ ' in (select distinct assigned_at from ' ~ history ~ ') limit 1' %}
        {% if uplift.count_rows(same) %}
            {{ return([time.name | lower]) }}
        {% endif %}
    {% endfor %}
    {{ return([]) }}
{% endmacro %}


{% macro histories_behind(node) %}
    {% set ancestors, histories = node.depends_on.nodes | list, [] %}
    {#- The loop also visits what it appends. #}
    {% for id in ancestors %}
        {% set ancestor = graph.nodes.get(id) %}
        {% if ancestor and ancestor.name.endswith('_history') and ancestor.name[:-8] in ancestor.tags %}
            {% do histories.append(uplift.found_at(uplift.location_of(ancestor)) or uplift.found_at(uplift.deferred_location(ancestor.name))) %}
        {% elif ancestor %}
            {% do ancestors.extend(ancestor.depends_on.get('nodes', []) | reject('in', ancestors) | list) %}
        {% endif %}
    {% endfor %}
    {{ return(histories | select | list) }}
{% endmacro %}
