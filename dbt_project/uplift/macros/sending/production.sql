{# A development or CI target reads what production has stored, and never writes it. #}

{# Where a frozen policy and its models are: in this target's own stores, unless only production's have it. #}
{% macro stores_of(plan, name) %}
    {% set own = {'policies': uplift.policy_store()} %}
    {% set holds = ' where experiment = ' ~ uplift.text(plan.name) ~ ' and name = ' ~ uplift.text(name) %}
    {% if not name or not uplift.can_fetch() or target.name in uplift.production_targets() or uplift.fetch_once('select 1 as found from ' ~ own.policies ~ holds) %}
        {{ return(own) }}
    {% endif %}
    {% for locations in uplift.production_locations(plan) if uplift.found_at(locations.policies) %}
        {% if uplift.fetch_once('select 1 as found from ' ~ uplift.table_at(locations.policies) ~ holds) %}
            {{ return({'policies': uplift.table_at(locations.policies), 'models': uplift.found_at(locations.model)}) }}
        {% endif %}
    {% endfor %}
    {{ return(own) }}
{% endmacro %}


{% macro production_targets() %}
    {{ return(['prod', 'production']) }}
{% endmacro %}


{# Those of the state that this run defers to or, without one, those that a production target has recorded within sight. #}
{% macro production_locations(plan) %}
    {% set store = uplift.deferred_location('uplift_frozen_policies', 'uplift') %}
    {% if store %}
        {{ return([{'policies': dict(store, identifier='uplift_policy_store'), 'model': uplift.deferred_location(plan.name ~ '_model')}]) }}
    {% endif %}
    {% set found = [] %}
    {% for record in (uplift.tables_named or uplift.tables_in_information_schema)('uplift_locations') %}
        {% set last = 'select locations from ' ~ uplift.table_at(record) ~ ' where project = ' ~ uplift.text(project_name)
            ~ ' and target in (' ~ uplift.texts(uplift.production_targets()) ~ ') order by entry desc limit 1' %}
        {% for row in uplift.fetch_once(last) if plan.name in fromjson(row.locations) %}
            {#- An attached database may go by another name here. #}
            {% set locations = fromjson(row.locations)[plan.name] %}
            {% do found.append({'policies': dict(locations.policies, database=record.database), 'model': locations.model and dict(locations.model, database=record.database)}) %}
        {% endfor %}
    {% endfor %}
    {{ return(found) }}
{% endmacro %}


{% macro deferred_location(name, package=project_name) %}
    {% set node = uplift.model_node(name, package) if execute and invocation_args_dict.get('defer') %}
    {% set location = uplift.location_of(node.defer_relation) if node and node.defer_relation else none %}
    {{ return(location if location and location != uplift.location_of(node) else none) }}
{% endmacro %}


{# The location of each table of this name that the target can see. #}
{% macro tables_in_information_schema(name) %}
    {% set locations = [] %}
    {% for row in uplift.fetch_once('select table_catalog, table_schema from information_schema.tables where table_name = ' ~ uplift.text(name) ~ ' order by 1, 2') %}
        {% do locations.append({'database': row.table_catalog, 'schema': row.table_schema, 'identifier': name}) %}
    {% endfor %}
    {{ return(locations) }}
{% endmacro %}
