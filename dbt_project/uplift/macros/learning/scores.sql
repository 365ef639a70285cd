{# `scoring: sql`. Training stored each model as a select from `uplift_units`. #}
{% macro scores(plan) %}
    {%- set frame, store = uplift.step_relation(plan, 'frame'), uplift.step_relation(plan, 'model') %}
    {%- set audience = uplift.step_relation(plan, 'audience') if plan.audience %}
    {%- set is_readable = execute and not flags.EMPTY and (uplift.is_building() or load_relation(store)) %}
    {%- set models = uplift.fetch(uplift.newest_models(plan, 'model, model_version, declaration_hash, scores_sql')) if is_readable else [] %}
    {%- set models = models if models and uplift.is_serving(plan, models[0]) else [] %}
    {%- set numbers = ('uplift', 'outcome_control', 'outcome_treated', 'uplift_low', 'uplift_high') %}
    {%- set id_type = uplift.column(uplift.columns_of(frame), 'unit_id').type %}
    {%- set unit_id = uplift.as_text('unit_id') if audience and uplift.column(uplift.columns_of(audience), 'unit_id').type != id_type else 'unit_id' %}

    with uplift_units as {{ uplift.not_materialized() }} (
        select {{ unit_id }} as unit_id, round, split, fold{{ uplift.model_inputs(plan, frame) }} from {{ frame }}
        {%- if audience %}
        union all
        select {{ unit_id }}, '', 'audience', null{{ uplift.model_inputs(plan, audience) }} from {{ audience }}
        {%- endif %}
    )
    select
        {{ uplift.literal(none, 'text') }} as model, {{ uplift.literal(none, 'text') }} as arm, unit_id, round, split,
        {%- for name in numbers %}
        {{ uplift.literal(none, 'double') }} as {{ name }},
        {%- endfor %}
        {{ uplift.literal(none, 'integer') }} as model_version, {{ uplift.built_at() }} as built_at
    from uplift_units
    where 1 = 0
    {%- for stored in models %}
    {%- if not stored.scores_sql %}
        {{ uplift.stop('The stored models of ' ~ plan.name ~ ' were trained without `scoring: sql`. Run ' ~ plan.name ~ '_model too.') if uplift.is_building() }}
    {%- else %}
    union all
    select {{ uplift.text(stored.model) }}, arm, unit_id, round, split, {{ numbers | join(', ') }}, {{ stored.model_version | int }}, {{ uplift.built_at() }}
    from ({{ stored.scores_sql }}) as scored
    {%- endif %}
    {%- endfor %}
{% endmacro %}


{# Where today's units were too few to train on, the stored model learnt from others, and is idle. #}
{% macro is_serving(plan, stored) %}
    {% set sizes = "select count(case when split = 'train' then 1 end) as units from (" ~ uplift.step(plan, 'frame') ~ ') as frame group by arm' %}
    {{ return((plan.retrain == 'manual' and stored.declaration_hash == plan.model_hash)
        or uplift.fetch(sizes) | map(attribute='units') | min | default(0) >= plan.min_training_units) }}
{% endmacro %}


{# The features, each after a comma. The stored select casts them to doubles, which PostgreSQL cannot do to a boolean. #}
{% macro model_inputs(plan, relation) %}
    {%- set columns = uplift.columns_of(relation) if target.type == 'postgres' else {} %}
    {%- for name in plan.features %}
        {%- set column = uplift.column(columns, name) -%}
        , {{ 'cast(' ~ column.sql ~ ' as integer) as ' if column.kind == 'boolean' }}{{ column.sql }}
    {%- endfor %}
{% endmacro %}


{% macro newest_models(plan, columns) %}
    {%- set store = uplift.step_relation(plan, 'model') %}
    select {{ columns }} from {{ store }} as stored
    where model_version = (select max(model_version) from {{ store }} as versions)
{% endmacro %}
