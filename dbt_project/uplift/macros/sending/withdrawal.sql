{# A list is emptied before a run touches what it rests on, and filled by the run's last step. So however a run
   ends, a list that has rows is that of a finished one. #}

{# Makes a model wait for the experiment's earlier steps, but for those that plain dbt cannot run everywhere. #}
{% macro wait_for_steps_before(plan, name) %}
    {% for earlier in plan.steps[:plan.steps.index(name)] if earlier not in ('reasons', 'halves', 'split_medians') %}
        {% do uplift.step_relation(plan, earlier) %}
    {% endfor %}
{% endmacro %}


{% macro withdraw_due_lists(recorded) %}
    {% set experiments, withdrawn = uplift.synced_experiments(), [] %}
    {% for name in experiments %}
        {% set list, due = uplift.model_node(name ~ '_decisions'), [] %}
        {% for id in [list.unique_id] + list.depends_on.nodes if list and id in selected_resources and id in graph.nodes %}
            {% do due.extend([graph.nodes[id].name[name | length + 1:]] if uplift.is_step_of(graph.nodes[id], name) else []) %}
        {% endfor %}
        {% if due | reject('eq', 'history') | list %}
            {% do log('[uplift] This run outdates ' ~ list.name ~ ' and does not select it, so it is left empty.', info=true) if 'decisions' not in due %}
            {% do withdrawn.append(name) %}
            {% do uplift.empty_table(uplift.location_of(list)) %}
        {% endif %}
        {% if due | select('in', ('spec', 'units', 'audience', 'checks')) | list %}
            {% do uplift.empty_table(uplift.location_of(uplift.model_node(name ~ '_checks'))) %}
        {% endif %}
    {% endfor %}
    {#- No run would ever renew the list of an experiment that was moved, renamed or retired. #}
    {% for name, locations in recorded.items() %}
        {% set current = uplift.current_locations(name) %}
        {% for kind in ('decisions', 'copied_decisions') if locations.get(kind) and locations[kind] != current.get(kind) %}
            {% do withdrawn.append(name) %}
            {% do uplift.empty_table(locations[kind]) %}
        {% endfor %}
    {% endfor %}
    {% if withdrawn %}
        {% do uplift.refresh_copied_lists() %}
        {% do uplift.withdraw_copied_verdicts() %}
        {% do uplift.withdraw_from_export(withdrawn) %}
    {% endif %}
{% endmacro %}


{# For a failure that did not hold the list back: a step beside or after it, or a test of it. #}
{% macro withdraw_failed_lists(results) %}
    {% for name in uplift.synced_experiments() %}
        {% set list, failures = uplift.model_node(name ~ '_decisions'), [] %}
        {% for result in results if list and result.status in ('error', 'fail', 'skipped') %}
            {% set is_its_test = result.node.resource_type == 'test' and result.status != 'skipped' and list.unique_id in result.node.depends_on.nodes %}
            {% do failures.extend([result] if is_its_test or uplift.is_step_of(result.node, name) else []) %}
        {% endfor %}
        {% if failures %}
            {% do uplift.empty_table(uplift.location_of(list)) %}
            {% do uplift.withdraw_copied_verdicts() %}
            {% do log('[uplift] ' ~ name ~ ' has no list to send until a run builds ' ~ list.name ~ ' without a failure.', info=true) %}
        {% endif %}
    {% endfor %}
    {% do uplift.refresh_copied_lists() %}
{% endmacro %}


{# Where the project's own `+materialized` has made `uplift_verdict` a table, it would outlive its lists. #}
{% macro withdraw_copied_verdicts() %}
    {% do uplift.empty_table(uplift.location_of(uplift.model_node('uplift_verdict', 'uplift'))) %}
{% endmacro %}


{% macro empty_table(location) %}
    {% set table = uplift.found_at(location) %}
    {% if table and table.is_table %}
        {% do uplift.commit(uplift.engine().empty ~ ' ' ~ table) %}
    {% endif %}
{% endmacro %}


{# A project's own `+materialized` can make `uplift_decisions` a copy, which dbt leaves as it is after any failure. #}
{% macro refresh_copied_lists() %}
    {% set copy = uplift.found_at(uplift.location_of(uplift.model_node('uplift_decisions', 'uplift'))) %}
    {% if copy and copy.is_materialized_view %}
        {% do uplift.commit('refresh materialized view ' ~ copy) %}
    {% elif copy and copy.is_table %}
        {% set selects, columns = {}, uplift.decision_columns() %}
        {% for name in uplift.synced_experiments() %}
            {% set list = uplift.found_at(uplift.location_of(uplift.model_node(name ~ '_decisions'))) %}
            {% do selects.update({name: 'select * from ' ~ list} if list and not columns | reject('in', uplift.columns_of(list)) | list else {}) %}
        {% endfor %}
        {% set names = uplift.columns_of(copy) | select('in', ['experiment'] + columns | list) | join(', ') %}
        {% do uplift.commit(uplift.engine().empty ~ ' ' ~ copy) %}
        {% do uplift.commit('insert into ' ~ copy ~ ' (' ~ names ~ ') select ' ~ names ~ ' from (' ~ uplift.union_experiments(selects, columns) ~ ') as lists') %}
    {% endif %}
{% endmacro %}
