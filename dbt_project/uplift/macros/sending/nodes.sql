{# Finds the engine's tables in dbt's graph. Hooks use these, as they must work while a plan is out of date. #}

{% macro model_node(name, package=project_name) %}
    {{ return(graph.nodes.get('model.' ~ package ~ '.' ~ name)) }}
{% endmacro %}


{% macro synced_experiments() %}
    {% set names = [] %}
    {% for node in graph.nodes.values() if node.resource_type == 'model' and node.name.endswith('_spec') %}
        {% do names.extend([node.name[:-5]] if 'uplift' in node.tags and node.name[:-5] in node.tags else []) %}
    {% endfor %}
    {{ return(names | sort) }}
{% endmacro %}


{% macro is_step_of(node, experiment) %}
    {{ return(node.resource_type == 'model' and 'uplift' in node.tags and experiment in node.tags and node.name.startswith(experiment ~ '_')) }}
{% endmacro %}


{# A location is a mapping of `database`, `schema` and `identifier`, which can be stored as JSON. #}
{% macro location_of(node) %}
    {{ return({'database': node.database, 'schema': node.schema, 'identifier': node.alias or node.identifier} if node else none) }}
{% endmacro %}


{% macro table_at(location) %}
    {{ return(api.Relation.create(type='table', **location)) }}
{% endmacro %}


{# The relation that stands at a location, or none. #}
{% macro found_at(location) %}
    {{ return(adapter.get_relation(**location) if location else none) }}
{% endmacro %}


{% macro create_table_at(location, select) %}
    {% set table = uplift.table_at(location) %}
    {% if not adapter.check_schema_exists(table.database, table.schema) %}
        {% do adapter.create_schema(table) %}
    {% endif %}
    {% do uplift.commit('create table if not exists ' ~ table ~ ' ' ~ uplift.engine().create_as ~ ' ' ~ select) %}
    {% do adapter.cache_added(table) %}
{% endmacro %}


{# Runs a statement whose effect must outlast a failure of whatever follows. #}
{% macro commit(sql) %}
    {% call statement('uplift_commit') %}{{ sql }}{% endcall %}
    {% do adapter.commit() %}
{% endmacro %}
