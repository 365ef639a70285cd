{# A nightly run does not sample, score and evaluate an experiment again while its units, declaration and model are the same. #}

{# A part of the checks. #}
{% macro fingerprint(plan) %}
    {%- set hashes = uplift.row_hash('units', uplift.columns_of(uplift.step_relation(plan, 'units'))) %}
    select {{ uplift.as_text('sum(cast(' ~ hashes ~ ' as decimal(38, 0)))') }} as units_hash, {{ uplift.built_at() }} as built_at
    from ({{ uplift.step(plan, 'units') }}) as units
{% endmacro %}


{% macro fingerprint_columns() %}
    {{ return(uplift.typed(text='units_hash', timestamp='built_at')) }}
{% endmacro %}


{# A `hash` of all that the evaluation rests on, and whether the scores were made `after_checks`. Empty if unknown. #}
{% macro evaluation_inputs(plan) %}
    {% set checks, store, scores = uplift.built_step(plan, 'checks'), uplift.built_step(plan, 'model'), uplift.built_step(plan, 'scores') %}
    {% if not (checks and store and scores) %}
        {{ return({}) }}
    {% endif %}
    {% set select %}
        select units_hash, model_version, scored_at, scored_at >= built_at as after_checks
        from (select units_hash, built_at from {{ checks }} where part = 'fingerprint') as checked
        cross join (select max(model_version) as model_version from {{ store }}) as stored
        cross join (select built_at as scored_at from {{ scores }} limit 1) as scored
    {% endset %}
    {% for row in uplift.fetch(select) %}
        {% set inputs = [plan.declaration_hash, plan.engine_version, row.units_hash, row.model_version, row.scored_at] %}
        {{ return({'hash': local_md5(inputs | join(' ')), 'after_checks': row.after_checks}) }}
    {% endfor %}
    {{ return({}) }}
{% endmacro %}


{# What the evaluation records: nothing, unless it reads a model, scores and evidence of today's units. #}
{% macro recorded_inputs(plan) %}
    {% set inputs = uplift.evaluation_inputs(plan) %}
    {% for name in ['evidence'] + (['model'] if uplift.engine().runs_python else []) if inputs.after_checks %}
        {% do inputs.update({} if uplift.model_node(plan.name ~ '_' ~ name).unique_id in selected_resources else {'hash': none}) %}
    {% endfor %}
    {{ return(inputs.hash if inputs.after_checks else none) }}
{% endmacro %}


{% macro is_retrain_requested(plan) %}
    {% set retrain = var('uplift_retrain', false) %}
    {{ return(retrain is true or plan.name in ([retrain] if retrain is string else retrain or [])) }}
{% endmacro %}


{% macro is_unchanged(plan) %}
    {% set evaluation = uplift.built_step(plan, 'evaluation') if not flags.FULL_REFRESH and uplift.built_step(plan, 'evidence') %}
    {% set inputs = uplift.evaluation_inputs(plan) if evaluation %}
    {{ return(inputs and uplift.count_rows('select 1 as found from ' ~ evaluation ~ ' where inputs_hash = ' ~ uplift.text(inputs.hash)) > 0) }}
{% endmacro %}


{# Without `ref`, since a step looks at those after it too. #}
{% macro built_step(plan, name) %}
    {% set is_reusable = uplift.is_building() and 'fingerprint' in plan.parts and model.resource_type == 'model' %}
    {{ return(uplift.found_at(uplift.location_of(uplift.model_node(plan.name ~ '_' ~ name))) if is_reusable else none) }}
{% endmacro %}
