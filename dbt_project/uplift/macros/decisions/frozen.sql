{# Frozen policies. `uplift freeze` writes them; here they are only read. #}

{% macro frozen_row(plan, name) %}
    select * from {{ ref('uplift', 'uplift_frozen_policies') }}
    where experiment = {{ uplift.text(plan.name) }} and name = {{ uplift.text(name) }}
{% endmacro %}


{% macro frozen(plan) %}
    {% set row = uplift.frozen_row(plan, plan.policy.frozen) %}
    {% if uplift.is_building() and not uplift.count_rows(row) %}
        {{ uplift.stop('policy.frozen: ' ~ plan.name ~ ' has no frozen policy "' ~ plan.policy.frozen
            ~ '". Name one of uplift_frozen_policies, or run `uplift freeze` before declaring it.') }}
    {% endif %}
    {{ row }}
{% endmacro %}


{# Where dbt runs no Python: the SQL that was stored with the frozen policy's model. `row` selects the policy. #}
{% macro frozen_scores(plan, row=none) %}
    {%- set units = uplift.step_relation(plan, 'audience' if plan.audience else 'frame') %}
    {%- set select %}
        select scores_sql
        from ({{ row or uplift.step(plan, 'frozen') }}) as frozen
        {%- if plan.trains %}
        left join ({{ uplift.step(plan, 'model') }}) as stored on stored.model = frozen.model and stored.model_version = frozen.model_version
        {%- else %}
        cross join (select {{ uplift.literal(none, 'text') }} as scores_sql) as stored
        {%- endif %}
        where frozen.model_version is not null
    {%- endset %}
    {%- set stored = uplift.fetch(select) if uplift.is_building() or (row and execute) else [] %}
    {%- if stored and not stored[0].scores_sql %}
        {{ uplift.stop('The model of the frozen policy is not in ' ~ plan.name ~ '_model. Declare the learners again, or freeze a new policy.') }}
    {%- endif %}
    with uplift_units as {{ uplift.not_materialized() }} (
        select unit_id, {{ "'' as round, 'audience'" if plan.audience else "round, 'holdout'" }} as split, 0 as fold{{ uplift.model_inputs(plan, units) }}
        from {{ units }}
    )
    {%- if stored %}
    select * from ({{ stored[0].scores_sql }}) as scored
    {%- else %}
    select '' as arm, unit_id, round, split
        {%- for name in ('uplift', 'outcome_control', 'outcome_treated', 'uplift_low', 'uplift_high') %},
        {{ uplift.literal(none, 'double') }} as {{ name }}
        {%- endfor %}
    from uplift_units
    where false
    {%- endif %}
{% endmacro %}


{% macro declared_frozen(plan) %}
    {% set scores, row = uplift.step(plan, 'frozen_scores'), uplift.step(plan, 'frozen') %}
    {% set stored = uplift.fetch('select name, settings from (' ~ row ~ ') as frozen') if uplift.is_building() else [] %}
    {% if not stored %}
        {{ return(({'policy': 'none', 'kind': 'none', 'version': ''}, {'economics': plan.economics, 'pieces': uplift.piece_rows([])})) }}
    {% endif %}
    {{ return(uplift.thawed(plan, stored[0], scores)) }}
{% endmacro %}


{# A stored row as the rule and the basis that decide. `scores` selects what its model gives. #}
{% macro thawed(plan, stored, scores) %}
    {% set settings = fromjson(stored.settings) %}
    {% set basis = {'economics': settings.economics, 'pieces': uplift.piece_rows(settings.pieces), 'score_column': settings.score_column} %}
    {% do basis.update(rule_sql=settings.rule.rule_sql, has_one_arm=settings.pieces | map(attribute='arm') | unique | list | length == 1) %}
    {% if settings.rule.model_version %}
        {% do basis.update(scores=scores, scores_id_kind=uplift.decided_units(plan).id_kind) %}
    {% endif %}
    {{ return((dict(settings.rule, version=stored.name), basis)) }}
{% endmacro %}


{% macro piece_rows(pieces) %}
    {% set columns = {'experiment': 'integer', 'arm': 'text', 'option': 'bigint', 'piece': 'bigint', 'keeps_score': 'boolean'} %}
    {% for name in ('score_from', 'score_to', 'score_min', 'score_max', 'direction', 'nudge', 'uplift', 'uplift_low', 'uplift_high',
        'outcome_control', 'outcome_treated', 'conversions_per_outcome') %}
        {% do columns.update({name: 'double'}) %}
    {% endfor %}
    {{ return(uplift.literal_rows(pieces, columns)) }}
{% endmacro %}
