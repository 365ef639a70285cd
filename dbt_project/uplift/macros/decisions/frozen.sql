{# Frozen policies. `uplift freeze` writes them; here they are only read. #}

{% macro frozen_row(plan, name) %}
    select * from {{ uplift.stores_of(plan, name).policies }}
    where experiment = {{ uplift.text(plan.name) }} and name = {{ uplift.text(name) }}
{% endmacro %}


{# Where scores come from SQL: the frozen policy's model, as it was stored in training. A rule has none. #}
{% macro frozen_models(plan, name) %}
    {% set select %}
        select {{ 'stored.model' if plan.trains else 'frozen.model' }}, frozen.model_version, scores_sql, true as is_frozen
        from ({{ uplift.frozen_row(plan, name) }}) as frozen
        {%- if plan.trains %}
        left join {{ uplift.stores_of(plan, name).models or uplift.step_relation(plan, 'model') }} as stored
            on (stored.model = frozen.model or stored.model like 'outcome:%') and stored.model_version = frozen.model_version
        {%- else %}
        cross join (select {{ uplift.literal(none, 'text') }} as scores_sql) as stored
        {%- endif %}
        where frozen.model_version is not null
    {% endset %}
    {% set models = uplift.fetch(select) if uplift.can_fetch() else [] %}
    {% if models | rejectattr('scores_sql') | list %}
        {{ uplift.stop('The model of the frozen policy is not in ' ~ plan.name ~ '_model. Declare the learners again, or freeze a new policy.') }}
    {% endif %}
    {{ return(models) }}
{% endmacro %}


{% macro declared_frozen(plan) %}
    {% set scores = uplift.step(plan, 'audience_scores') ~ " where split = 'frozen'" %}
    {% if not uplift.is_building() %}
        {#- dbt wants to know at parse time of all that a run will read. #}
        {% do uplift.current_basis(plan), uplift.step(plan, 'evaluation') %}
        {{ return(({'policy': 'none', 'kind': 'none', 'version': ''}, {'economics': plan.economics, 'pieces': uplift.piece_rows([])})) }}
    {% endif %}
    {{ return(uplift.load_frozen(plan, uplift.frozen_settings(plan, plan.policy.frozen), plan.policy.frozen, scores)) }}
{% endmacro %}


{% macro frozen_settings(plan, name) %}
    {% set stored = uplift.fetch('select settings, format_version from (' ~ uplift.frozen_row(plan, name) ~ ') as frozen') %}
    {% if not stored %}
        {{ uplift.stop('policy.frozen: ' ~ plan.name ~ ' has no frozen policy "' ~ name
            ~ '". Name one of uplift_frozen_policies, or run `uplift freeze` before declaring it.'
            ~ ' A development target reads it from production with `--defer`, or from a target named prod whose schema it can see.') }}
    {% elif stored[0].format_version > plan.policy_format %}
        {{ uplift.stop('The policy ' ~ name ~ ' was frozen by a later release. Upgrade uplift-engine.') }}
    {% endif %}
    {{ return(fromjson(stored[0].settings)) }}
{% endmacro %}


{# A frozen policy as the rule and the basis that decide. `scores` selects what its model gives. #}
{% macro load_frozen(plan, settings, name, scores) %}
    {% set frozen, today = dict(settings.economics), dict(plan.economics) %}
    {% if settings.doses %}
        {% do frozen.update(cost=uplift.dose_costs(frozen.cost, settings.doses)), today.update(cost=uplift.dose_costs(today.cost, settings.doses)) %}
        {% if uplift.grid_doses(plan) and settings.doses[0].arm != uplift.control_arm(plan) %}
            {{ uplift.stop('The lowest dose of ' ~ plan.name ~ ' is no longer ' ~ settings.doses[0].arm ~ ', as it was for the frozen policy "' ~ name ~ '". Freeze a new one.') }}
        {% endif %}
    {% else %}
        {% do uplift.require_frozen_arms(plan, name, settings.pieces | map(attribute='arm') | unique | list) %}
    {% endif %}
    {% set economics = dict(uplift.within_todays_limits(frozen, today), guardrails=uplift.frozen_guardrails(plan, name, settings.further or [])) %}
    {% set basis = {'economics': economics, 'pieces': uplift.piece_rows(settings.pieces), 'score_column': settings.score_column} %}
    {% do basis.update(rule_sql=settings.rule.rule_sql, has_one_arm=settings.pieces | map(attribute='arm') | unique | list | length == 1) %}
    {% if settings.rule.model_version %}
        {% do basis.update(scores='select * from (' ~ scores ~ ") as scores where coalesce(model, '') not like 'outcome:%'", scores_id_kind=uplift.decided_units(plan).id_kind) %}
    {% endif %}
    {% do basis.update(further=[]) %}
    {% for further in settings.further or [] %}
        {% set own = 'select * from (' ~ scores ~ ') as scores where model = ' ~ uplift.text(further.model) if basis.scores else none %}
        {% do basis.further.append(dict(further, pieces=uplift.piece_rows(further.pieces), scores=own)) %}
    {% endfor %}
    {{ return((dict(settings.rule, version=name), basis)) }}
{% endmacro %}


{# The stricter of each, then and today. #}
{% macro frozen_guardrails(plan, name, further) %}
    {% set guardrails = {} %}
    {% for guardrail in (uplift.guardrails({'further': further}) + uplift.guardrails(plan)) | sort(attribute='bound', reverse=true) %}
        {% if not further | selectattr('name', 'eq', guardrail.name) | selectattr('misses') | list %}
            {{ uplift.stop('The policy "' ~ name ~ '" was frozen without the guardrail on "' ~ guardrail.name ~ '", so it cannot keep it. Freeze a new one.') }}
        {% endif %}
        {% do guardrails.update({guardrail.name ~ guardrail.kind: guardrail}) %}
    {% endfor %}
    {{ return(guardrails.values() | list) }}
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
    {% do economics.update(limits=today.limits | list) %}
    {% for limit in frozen.limits or [] if limit not in today.limits %}
        {% do economics.limits.append(dict(limit, is_frozen=true)) %}
    {% endfor %}
    {% if ([today] + today.limits) | rejectattr('budget', 'none') | list %}
        {% set costs, free = {}, {'each': 0, 'on_conversion': 0, 'revenue_share': 0, 'on_delivery': 0} %}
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
    {{ return(uplift.literal_rows(pieces, uplift.score_pieces_columns())) }}
{% endmacro %}
