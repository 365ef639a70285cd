{# Frozen policies are kept in a table that is no dbt model, because a project's configuration outranks a package's.
   Stored models and histories need no such table: their stubs are the project's, and outrank its configuration. #}

{% macro policy_store_columns() %}
    {{ return({
        'experiment': 'text', 'name': 'text', 'policy': 'text', 'model': 'text', 'model_version': 'integer',
        'frozen_at': 'timestamp', 'format_version': 'integer', 'settings': 'text', 'stored_model': 'bytea', 'outcome': 'text',
    }) }}
{% endmacro %}


{% macro policy_store_location() %}
    {% set view = uplift.location_of(uplift.model_node('uplift_frozen_policies', 'uplift')) %}
    {{ return(dict(view or uplift.record_location(), identifier='uplift_policy_store')) }}
{% endmacro %}


{% macro policy_store() %}
    {{ return(uplift.table_at(uplift.policy_store_location()) if execute else 'uplift_policy_store') }}
{% endmacro %}


{# Up to 0.2.0, `uplift_frozen_policies` was itself the store, and held no outcome. Its rows are taken over, each
   with the outcome that its experiment was last built with. #}
{% macro create_policy_store() %}
    {% if uplift.found_at(uplift.policy_store_location()) %}
        {{ return(none) }}
    {% endif %}
    {% set columns = uplift.policy_store_columns() %}
    {% set earlier = uplift.found_at(uplift.location_of(uplift.model_node('uplift_frozen_policies', 'uplift'))) %}
    {% set select %}
        {%- if earlier and earlier.is_table and 'outcome' in uplift.columns_of(earlier) %}
        select * from {{ earlier }}
        {%- elif earlier and earlier.is_table %}
        select {% for name in columns if name != 'outcome' %}earlier.{{ name }}, {% endfor %}built.outcome
        from {{ earlier }} as earlier
        left join ({{ uplift.literal_rows(uplift.built_outcomes(), {'experiment': 'text', 'outcome': 'text'}) }}) as built
            on built.experiment = earlier.experiment
        {%- else %}
        {{ uplift.literal_rows([], columns) }}
        {%- endif %}
    {% endset %}
    {% do uplift.create_table_at(uplift.policy_store_location(), select) %}
{% endmacro %}


{% macro built_outcomes() %}
    {% set rows = [] %}
    {% for name in uplift.synced_experiments() %}
        {% set spec = uplift.found_at(uplift.location_of(uplift.model_node(name ~ '_spec'))) %}
        {% for row in (uplift.fetch('select plan from ' ~ spec) if spec else []) %}
            {% do rows.append({'experiment': name, 'outcome': tojson(fromjson(row.plan).outcome)}) %}
        {% endfor %}
    {% endfor %}
    {{ return(rows) }}
{% endmacro %}
