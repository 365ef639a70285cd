{# Each run records where the experiments' stored rows are, so that the next can tell when they would be left behind.
   The record is in the target's own schema, which no `+schema` moves. Its last entry holds. #}

{% macro record_location() %}
    {{ return({'database': target.database if uplift.engine().has_databases else none, 'schema': target.schema, 'identifier': 'uplift_locations'}) }}
{% endmacro %}


{# By experiment and kind of table. #}
{% macro recorded_locations() %}
    {{ return(fromjson(uplift.last_entry().get('locations', '{}'))) }}
{% endmacro %}


{% macro last_entry() %}
    {% set record = uplift.found_at(uplift.record_location()) %}
    {% set own = 'project = ' ~ uplift.text(project_name) ~ ' and target = ' ~ uplift.text(target.name) %}
    {% set last = uplift.fetch('select * from ' ~ record ~ ' where ' ~ own ~ ' order by entry desc limit 1') if record else [] %}
    {{ return(last[0] if last else {}) }}
{% endmacro %}


{# With the name of each relation, so that the report can find them without parsing the project. #}
{% macro record_locations(locations) %}
    {% set record, last, relations = uplift.table_at(uplift.record_location()), uplift.last_entry(), {} %}
    {% for node in graph.nodes.values() if node.resource_type == 'model' and 'uplift' in node.tags %}
        {% do relations.update({node.name: node.relation_name}) %}
    {% endfor %}
    {% set entry = {'project': project_name, 'target': target.name, 'locations': tojson(locations, sort_keys=true), 'relations': tojson(relations, sort_keys=true)} %}
    {% if not load_relation(record) %}
        {% set columns = {'entry': 'bigint', 'project': 'text', 'target': 'text', 'locations': 'text', 'relations': 'text'} %}
        {% do uplift.create_table_at(uplift.record_location(), uplift.literal_rows([], columns)) %}
    {% endif %}
    {% if dict(last, **entry) != last %}
        {% set insert %}insert into {{ record }} select count(*) + 1{% for value in entry.values() %}, {{ uplift.text(value) }}{% endfor %} from {{ record }}{% endset %}
        {% do uplift.commit(insert) %}
    {% endif %}
{% endmacro %}


{% macro current_locations(name) %}
    {% set locations = {} %}
    {% for kind in ('history', 'model', 'decisions') if uplift.model_node(name ~ '_' ~ kind) %}
        {% do locations.update({kind: uplift.location_of(uplift.model_node(name ~ '_' ~ kind))}) %}
    {% endfor %}
    {% set shared = uplift.model_node('uplift_decisions', 'uplift') %}
    {% if locations and shared and shared.config.materialized in ('table', 'incremental') %}
        {% do locations.update(copied_decisions=uplift.location_of(shared)) %}
    {% endif %}
    {{ return(dict(locations, policies=uplift.policy_store_location()) if locations else {}) }}
{% endmacro %}


{% macro record_current_locations(recorded) %}
    {% set locations = {} %}
    {% for name in recorded if name in uplift.declarations() or uplift.stored_kinds(name, recorded[name]) %}
        {% do locations.update({name: recorded[name]}) %}
    {% endfor %}
    {% for name in uplift.synced_experiments() if not uplift.left_behind(name, recorded) %}
        {% set kept = dict(recorded.get(name, {}), copied_decisions=none) %}
        {% do locations.update({name: dict(kept, **uplift.current_locations(name))}) %}
    {% endfor %}
    {% do uplift.record_locations(locations) %}
{% endmacro %}


{# A select of an experiment's rows in one of its stores, or none if the table does not exist. #}
{% macro stored_rows(name, kind, location) %}
    {% set table = uplift.found_at(location) %}
    {{ return(table and 'select * from ' ~ table ~ (' where experiment = ' ~ uplift.text(name) if kind == 'policies' else '')) }}
{% endmacro %}


{# The stores that hold what no run can make again. #}
{% macro stored_kinds(name, locations) %}
    {% set kinds = [] %}
    {% for kind in ('history', 'policies') %}
        {% set rows = uplift.stored_rows(name, kind, locations.get(kind)) %}
        {% do kinds.extend([kind] if rows and uplift.count_rows(rows ~ ' limit 1') else []) %}
    {% endfor %}
    {{ return(kinds) }}
{% endmacro %}


{# What a run of this experiment would leave behind, each with its mend. A new name may be an old experiment's. #}
{% macro left_behind(name, recorded) %}
    {% set problems, nouns = [], {'history': 'history', 'policies': 'frozen policies'} %}
    {% if name in recorded %}
        {% set moved = {} %}
        {% for kind, location in uplift.current_locations(name).items() if recorded[name].get(kind) != location %}
            {% do moved.update({kind: recorded[name].get(kind)}) %}
        {% endfor %}
        {% for kind in uplift.stored_kinds(name, moved) %}
            {% do problems.append(uplift.table_at(moved[kind]) ~ ' holds its ' ~ nouns[kind] ~ ', and the project now looks elsewhere. Run `uplift carry --experiment '
                ~ name ~ '`, or restore the former schema.') %}
        {% endfor %}
    {% else %}
        {% for former in recorded if former not in uplift.declarations() and uplift.stored_kinds(former, recorded[former]) %}
            {% do problems.append(former ~ ' has a history or frozen policies, and is no longer declared. If it was renamed, run `uplift carry --experiment '
                ~ name ~ ' --from ' ~ former ~ '`. If it has ended, declare `' ~ former ~ ': {enabled: false}`.') %}
        {% endfor %}
    {% endif %}
    {{ return(problems) }}
{% endmacro %}
