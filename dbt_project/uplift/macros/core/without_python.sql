{# Where dbt runs no Python, `uplift build` runs a Python step between dbt runs. This is what dbt does in its place. #}

{% macro without_python() %}
    {% set plan, name = uplift.own_step() %}
    {% set step = plan.python_steps[name] %}
    {% if step.has_macro %}
        {% set select %}{% call uplift.build_step(plan, name) %}{{ uplift[name](plan) }}{% endcall %}{% endset %}
        {{ return(uplift.write_step(select)) }}
    {% endif %}
    {% do uplift.require_stored_step(plan, name) if uplift.is_building() and not var('uplift_runs_python', false) %}
    {% set table = this.incorporate(type='table') %}
    {% if not load_cached_relation(this) %}
        {% do uplift.create_table_at(uplift.location_of(model), uplift.empty_step(plan, step)) %}
    {% endif %}
    {% if config.get('grants') %}
        {% do apply_grants(table, config.get('grants'), should_revoke=true) %}
        {% do uplift.commit('select 1') %}
    {% endif %}
    {{ return(uplift.left_as_it_is()) }}
{% endmacro %}


{# Only what a step has learned can serve a plain `dbt run`, and nothing that it says of each unit. #}
{% macro require_stored_step(plan, name) %}
    {% set trainable = "select * from " ~ uplift.found_at(uplift.location_of(uplift.model_node(plan.name ~ '_checks'))) ~ " where check_name = 'training_units' and status = 'pass'" %}
    {% if not plan.python_steps[name].is_lasting %}
        {{ uplift.stop(this.identifier ~ ' needs Python, which dbt cannot run on this warehouse. Run `uplift build` in place of `dbt run`.') }}
    {% elif name.endswith('prices') and not load_relation(this) %}
        {{ uplift.stop('The limits of ' ~ plan.name ~ ' have no prices yet, and dbt cannot find them on this warehouse. Run `uplift build` once.') }}
    {% elif not load_relation(this) or (name == 'model' and uplift.count_rows(trainable) and not uplift.has_declared_model(plan)) %}
        {{ uplift.stop('No model of ' ~ plan.name ~ ' is stored for this declaration, and dbt cannot train on this warehouse. Run `uplift build`.') }}
    {% endif %}
{% endmacro %}


{% macro has_declared_model(plan) %}
    {% set newest = uplift.fetch('select declaration_hash from ' ~ this ~ ' order by model_version desc limit 1') %}
    {{ return(newest and newest[0].declaration_hash == plan.model_hash) }}
{% endmacro %}


{# Its columns, for `--empty`. The ids are those of the first table of units that it reads. #}
{% macro empty_step(plan, step) %}
    select
        {%- for column, type in step.types.items() %}
        {{ uplift.literal(none, type) ~ ' as ' if type }}{{ uplift.quote(column) }}{{ ',' if not loop.last }}
        {%- endfor %}
    from ({{ uplift.step(plan, step.reads | select('in', ('frame', 'units')) | first or step.reads[0]) }}) as units
    where false
{% endmacro %}
