{# A nightly run does not sample, score and evaluate an experiment again while its units, declaration and model are the same. #}

{# A part of the checks. The split is slow to compute, and follows from the other columns unless it has a key of its own. #}
{% macro fingerprint(plan) %}
    {%- set columns = dict(uplift.columns_of(uplift.step_relation(plan, 'units'))) %}
    {%- for name in ('split', 'fold', 'uplift_split_hash') if not plan.split.by %}
        {%- do columns.pop(name, none) %}
    {%- endfor %}
    select {{ uplift.as_text('sum(cast(' ~ uplift.row_hash('units', columns) ~ ' as decimal(38, 0)))') }} as units_hash, {{ uplift.built_at() }} as built_at
    from (select {{ columns.values() | join(', ', attribute='sql') or '*' }} from {{ uplift.step_relation(plan, 'units') }}) as units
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
    {% set fingerprint = model.get('uplift_step', {}).get('parts', {}).get('fingerprint') or 'select * from ' ~ checks ~ " where part = 'fingerprint'" %}
    {% set select %}
        select units_hash, model_version, scored_at, scored_at >= built_at as after_checks
        from ({{ fingerprint }}) as checked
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


{# A select of what the evaluation holds for nightly runs, while that is still true of the units. Otherwise none. #}
{% macro reused(plan, name) %}
    {% set rows = 'select * from ' ~ uplift.built_step(plan, 'evaluation') ~ ' where part = ' ~ uplift.text(name) if name in plan.parts and uplift.is_unchanged(plan) %}
    {{ return(uplift.columns_of_part(name, rows) if rows and uplift.count_rows(rows ~ ' limit 1') else none) }}
{% endmacro %}


{# The checks are emptied before each run, so their balance is held here. A small experiment is sooner measured again. #}
{% macro add_reusable_parts(plan) %}
    {% set balance, basis = uplift.step(plan, 'balance'), uplift.evaluated_basis(plan) %}
    {% if uplift.is_large(plan, uplift.count_units(plan)) %}
        {% do uplift.add_part('known_balance', balance) %}
        {#- Several arms, or clusters, give about as many cells as units. #}
        {% if 'known_cells' in plan.parts and uplift.treated_arms(plan) | length == 1 and not uplift.is_clustered(plan) %}
            {% set limits = uplift.round_limits_query(uplift.terms(basis.economics, 1)) %}
            {% do uplift.add_part('known_cells', uplift.option_cells_query(uplift.priced_options(plan, basis, uplift.measured_units(plan)), limits)) %}
        {% endif %}
    {% endif %}
{% endmacro %}


{% macro known_balance_columns() %}
    {{ return(uplift.balance_columns()) }}
{% endmacro %}


{% macro known_cells_columns() %}
    {{ return(uplift.option_cells_columns()) }}
{% endmacro %}


{# Without `ref`, since a step looks at those after it too. #}
{% macro built_step(plan, name) %}
    {% set is_reusable = uplift.is_building() and 'fingerprint' in plan.parts and model.resource_type == 'model' %}
    {{ return(uplift.found_at(uplift.location_of(uplift.model_node(plan.name ~ '_' ~ name))) if is_reusable else none) }}
{% endmacro %}
