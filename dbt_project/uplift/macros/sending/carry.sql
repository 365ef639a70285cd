{# `uplift carry`: copies what an experiment stored to where the project now looks for it. The former tables stay,
   and a copy that was cut short can be run again. #}
{% macro carry(experiment, former=none) %}
    {% set former, recorded = former or experiment, uplift.recorded_locations() %}
    {% set others = recorded | reject('in', uplift.declarations()) | list %}
    {% if former not in recorded %}
        {{ uplift.stop('Nothing is stored under the name ' ~ former ~ '.' ~ (' With --from, choose from ' ~ others | join(', ') ~ '.' if others else '')) }}
    {% elif former != experiment and former in uplift.synced_experiments() %}
        {{ uplift.stop(former ~ ' is still declared, and two experiments cannot share one history. Remove it from the declaration.') }}
    {% endif %}
    {% do uplift.create_policy_store() %}

    {% set current, copies = dict(recorded[former], **uplift.current_locations(experiment)), [] %}
    {% set keys = {'history': ['round', 'assigned_at'], 'model': ['model_version', 'trained_at'], 'policies': ['name', 'frozen_at']} %}
    {% for kind, key in keys.items() if recorded[former].get(kind) != current.get(kind) or (kind == 'policies' and former != experiment) %}
        {% set old, new = uplift.stored_rows(former, kind, recorded[former].get(kind)), uplift.stored_rows(experiment, kind, current[kind]) %}
        {% if old and new and uplift.count_rows(uplift.rows_missing_from(new, old, key)) %}
            {{ uplift.stop('Nothing was carried: ' ~ uplift.table_at(current[kind]) ~ ' has rows of its own for ' ~ experiment
                ~ ', which cannot be merged. Give the experiment a name that was never used.') }}
        {% elif old %}
            {% do copies.append((kind, uplift.rows_missing_from(old, new, key) if new else old)) %}
        {% endif %}
    {% endfor %}
    {% for kind, rows in copies %}
        {% do uplift.copy_rows(rows, uplift.found_at(recorded[former][kind]), current[kind], experiment if kind == 'policies' else none) %}
    {% endfor %}
    {% do uplift.withdraw_due_lists({former: recorded[former]}) %}
    {% do recorded.pop(former) %}
    {% do recorded.update({experiment: current}) %}
    {% do uplift.record_locations(recorded) %}
{% endmacro %}


{% macro rows_missing_from(rows, others, key) -%}
    select * from ({{ rows }}) as given
    where not exists (
        select 1 from (select distinct {{ key | join(', ') }} from ({{ others }}) as other_rows) as others
        where {% for name in key %}others.{{ name }} = given.{{ name }}{{ ' and ' if not loop.last }}{% endfor %}
    )
{%- endmacro %}


{% macro copy_rows(rows, source, location, experiment=none) %}
    {% set table = uplift.found_at(location) %}
    {% if not table %}
        {{ return(uplift.create_table_at(location, rows)) }}
    {% endif %}
    {% set present, names, values = adapter.get_columns_in_relation(table) | map(attribute='name') | list, [], [] %}
    {% for column in adapter.get_columns_in_relation(source) %}
        {% do names.append(uplift.quote(column.name)) %}
        {% do values.append(uplift.text(experiment) if experiment and column.name == 'experiment' else names[-1]) %}
        {% if column.name not in present %}
            {% do uplift.commit('alter table ' ~ table ~ ' add column ' ~ names[-1] ~ ' ' ~ column.dtype) %}
        {% endif %}
    {% endfor %}
    {% do uplift.commit('insert into ' ~ table ~ ' (' ~ names | join(', ') ~ ') select ' ~ values | join(', ') ~ ' from (' ~ rows ~ ') as carried') %}
{% endmacro %}
