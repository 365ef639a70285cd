{# `scoring: sql`. Training stored each model as a select from `uplift_units`. #}
{% macro scores(plan) %}
    {% set frame = uplift.step_relation(plan, 'frame') %}
    {{ uplift.scored_in_sql('select unit_id, round, split, fold' ~ uplift.model_inputs(plan, frame) ~ ' from ' ~ frame, uplift.serving_models(plan)) }}
{% endmacro %}


{# The newest models' scores of the audience, and as the split `frozen` those of the declared frozen policy's model. #}
{% macro audience_scores(plan) %}
    {% do uplift.step_relation(plan, 'spec') %}
    {% set models = uplift.serving_models(plan) if plan.trains and plan.audience else [] %}
    {{ uplift.scored_in_sql(uplift.units_to_score(plan), models + (uplift.frozen_models(plan, plan.policy.frozen) if plan.policy.frozen else [])) }}
{% endmacro %}


{% macro units_to_score(plan) %}
    {%- set units = uplift.step_relation(plan, 'audience' if plan.audience else 'frame') %}
    select unit_id, {{ "'' as round" if plan.audience else 'round' }}, 'audience' as split, 0 as fold{{ uplift.model_inputs(plan, units) }} from {{ units }}
{% endmacro %}


{% macro scored_in_sql(units, models) %}
    {%- set numbers = ('uplift', 'outcome_control', 'outcome_treated', 'uplift_low', 'uplift_high') %}
    with uplift_units as {{ uplift.engine().not_materialized }} ({{ units }})
    select
        {{ uplift.literal(none, 'text') }} as model, {{ uplift.literal(none, 'text') }} as arm, unit_id, round, split,
        {%- for name in numbers %}
        {{ uplift.literal(none, 'double') }} as {{ name }},
        {%- endfor %}
        {{ uplift.literal(none, 'integer') }} as model_version, {{ uplift.built_at() }} as built_at
    from uplift_units
    where 1 = 0
    {%- for stored in models %}
    union all
    select
        {{ uplift.text(stored.model) }}, arm, unit_id, round, {{ "'frozen'" if stored.is_frozen else 'split' }}, {{ numbers | join(', ') }},
        {{ stored.model_version | int }}, {{ uplift.built_at() }}
    from ({{ stored.scores_sql }}) as scored
    {%- endfor %}
{% endmacro %}


{% macro serving_models(plan) %}
    {% set store, frame = uplift.step_relation(plan, 'model'), uplift.step_relation(plan, 'frame') %}
    {% set is_readable = execute and not flags.EMPTY and (uplift.is_building() or load_relation(store)) %}
    {% set models = uplift.fetch(uplift.newest_models(plan, 'model, model_version, declaration_hash, scores_sql')) if is_readable else [] %}
    {% set models = models if models and uplift.is_serving(plan, models[0]) else [] %}
    {% if models | rejectattr('scores_sql') | list and uplift.is_building() %}
        {{ uplift.stop('The stored models of ' ~ plan.name ~ ' were trained without `scoring: sql`. Run ' ~ plan.name ~ '_model too.') }}
    {% endif %}
    {{ return(models | selectattr('scores_sql') | list) }}
{% endmacro %}


{# The learners' scores that users see: one for each unit of the experiment and of the audience. #}
{% macro learned_scores(plan) %}
    {%- if plan.assignments.dose %}
    select * from ({{ uplift.dose_scores(plan) }}) as scores where split <> 'final'
    {%- else %}
    {%- for step in ['scores'] + (['audience_scores'] if plan.audience else []) %}
    {{ 'union all' if not loop.first }}
    select
        model, arm, {{ uplift.as_text('unit_id') }} as unit_id, round, split,
        uplift, outcome_control, outcome_treated, uplift_low, uplift_high, model_version, built_at
    from {{ uplift.step_relation(plan, step) }}
    where split not in ('final', 'frozen')
    {%- endfor %}
    {%- endif %}
{% endmacro %}


{# What training noted of the newest models: importance, rules, coefficients, and bins for drift. #}
{% macro model_facts(plan) %}
    {{ uplift.json_objects(uplift.newest_models(plan, 'model, model_version, facts'), 'model, model_version', 'facts',
        uplift.typed(text='kind arm name level', double='value se low high', bigint='units bin')) }}
{% endmacro %}


{% macro all_model_facts() %}
    {% set selects = {} %}
    {% for plan in uplift.plans('model') %}
        {% do selects.update({plan.name: uplift.model_facts(plan)}) %}
    {% endfor %}
    {{ uplift.union_experiments(selects, uplift.typed(text='model arm kind name', double='value se', bigint='units', integer='model_version')) }}
{% endmacro %}


{# A stored model scores nothing if the experiment is now too small to train on. #}
{% macro is_serving(plan, stored) %}
    {% set sizes = "select count(case when split = 'train' then 1 end) as units from (" ~ uplift.step(plan, 'frame') ~ ') as frame group by arm' %}
    {{ return((plan.retrain == 'manual' and stored.declaration_hash == plan.model_hash)
        or uplift.fetch(sizes) | map(attribute='units') | min | default(0) >= plan.min_training_units) }}
{% endmacro %}


{# The features, each after a comma. The stored select casts them to doubles, which PostgreSQL cannot do to a boolean. #}
{% macro model_inputs(plan, relation) %}
    {%- set columns = {} if uplift.engine().casts_booleans else uplift.columns_of(relation) %}
    {%- for name in plan.features %}
        {%- set column = uplift.column(columns, name) -%}
        , {{ 'cast(' ~ column.sql ~ ' as integer) as ' if column.kind == 'boolean' }}{{ column.sql }}
    {%- endfor %}
{% endmacro %}


{% macro newest_models(plan, columns) %}
    {%- set store = uplift.step(plan, 'model') %}
    select {{ columns }} from ({{ store }}) as stored
    where model_version = (select max(model_version) from ({{ store }}) as versions)
{% endmacro %}
