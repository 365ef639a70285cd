{# Frozen policies. `uplift freeze` writes them; here they are only read. #}

{% macro frozen_row(plan, name) %}
    select * from {{ uplift.policy_store() }}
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
        select unit_id, {{ "'' as round" if plan.audience else 'round' }}, 'audience' as split, 0 as fold{{ uplift.model_inputs(plan, units) }}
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
    {% do uplift.require_frozen_arms(plan, stored.name, settings.pieces | map(attribute='arm') | unique | list) %}
    {% set basis = {'economics': uplift.within_todays_limits(settings.economics, plan.economics), 'pieces': uplift.piece_rows(settings.pieces), 'score_column': settings.score_column} %}
    {% do basis.update(rule_sql=settings.rule.rule_sql, has_one_arm=settings.pieces | map(attribute='arm') | unique | list | length == 1) %}
    {% if settings.rule.model_version %}
        {% do basis.update(scores=scores, scores_id_kind=uplift.decided_units(plan).id_kind) %}
    {% endif %}
    {{ return((dict(settings.rule, version=stored.name), basis)) }}
{% endmacro %}


{% macro require_frozen_arms(plan, name, frozen_arms) %}
    {% set logged = 'select distinct arm from (' ~ uplift.logged(plan) ~ ') as log where arm is not null order by arm' %}
    {% set arms = plan.assignments.arms or uplift.fetch(logged) | map(attribute='arm') | list %}
    {% set treated = arms | reject('eq', plan.assignments.control) | list %}
    {% for arm in frozen_arms if arms and arm | lower not in treated | map('lower') %}
        {{ uplift.stop('The frozen policy "' ~ name ~ '" gives the arm "' ~ arm ~ '", which ' ~ plan.name ~ ' no longer has: its treated arms are '
            ~ uplift.listed(treated) ~ '. Restore that name, or freeze a new policy.') }}
    {% endfor %}
{% endmacro %}


{# The stricter of each limit. Today's budget is spent at today's prices, so a cost that has risen counts too. #}
{% macro within_todays_limits(frozen, today) %}
    {% set economics = dict(frozen) %}
    {% for limit in ('budget', 'max_count', 'max_share') if today[limit] is not none %}
        {% do economics.update({limit: [frozen[limit], today[limit]] | reject('none') | min}) %}
    {% endfor %}
    {% if today.budget is not none %}
        {% set costs, free = {}, {'each': 0, 'on_conversion': 0, 'revenue_share': 0} %}
        {% for arm in (frozen.cost | list + today.cost | list) | unique %}
            {% set then, now = uplift.cost_of(frozen.cost, arm) or free, uplift.cost_of(today.cost, arm) or free %}
            {% do costs.update({arm: {}}) %}
            {% for part in free %}
                {% do costs[arm].update({part: [then[part], now[part]] | max if then[part] is number and now[part] is number else now[part]}) %}
            {% endfor %}
        {% endfor %}
        {% do economics.update(cost=costs, revenue=frozen.revenue or today.revenue) %}
    {% endif %}
    {{ return(economics) }}
{% endmacro %}


{% macro cost_of(costs, arm) %}
    {% for name, cost in costs.items() if name | lower == arm | lower %}
        {{ return(cost) }}
    {% endfor %}
    {{ return(costs.get('*')) }}
{% endmacro %}


{% macro piece_rows(pieces) %}
    {% set columns = {'experiment': 'integer', 'arm': 'text', 'option': 'bigint', 'piece': 'bigint', 'keeps_score': 'boolean'} %}
    {% for name in ('intercept', 'slope', 'average', 'score_from', 'score_to', 'score_min', 'score_max', 'direction', 'nudge', 'uplift', 'uplift_low', 'uplift_high',
        'outcome_control', 'outcome_treated', 'conversions_per_outcome') %}
        {% do columns.update({name: 'double'}) %}
    {% endfor %}
    {{ return(uplift.literal_rows(pieces, columns)) }}
{% endmacro %}
