{% macro decision_columns() %}
    {{ return({
        'unit_id': 'text', 'action': 'text', 'reason': 'text', 'detail': 'text', 'probability': 'double',
        'expected_uplift': 'double', 'cost': 'double', 'expected_profit': 'double', 'policy': 'text',
        'policy_version': 'text', 'model_version': 'integer', 'as_of': 'timestamp', 'built_at': 'timestamp', 'round': 'text',
    }) }}
{% endmacro %}


{# The list to send. #}
{% macro decisions(plan, follow=none) %}
    {% do uplift.wait_for_steps_before(plan, 'decisions') %}
    {% do uplift.require_passed_checks(plan) %}
    {% set rule, basis, units = uplift.list_basis(plan, 'list_prices' if 'list_prices' in plan.steps and not follow else 'prices', follow) %}
    {% set round, contested = (none, none) if follow else (uplift.round_under_way(plan), plan.rivals and uplift.contested_units(plan)) %}
    {{ uplift.recorded_decisions(plan, basis, units, round) if round else uplift.policy_decisions(plan, rule, basis, units, contested and uplift.keep(contested)) }}
{% endmacro %}


{# The rule that the list follows, its basis and its units. `prices` names the step that has them. #}
{% macro list_basis(plan, prices=none, follow=none) %}
    {% set rule, basis = uplift.declared_frozen(plan) if plan.policy.frozen and not follow else uplift.followed(plan, follow) %}
    {% set basis, units = uplift.bound_to_eligible(plan, dict(basis, rule_sql=rule.rule_sql, is_drawn=plan.rivals | length > 0)) %}
    {{ return((rule, uplift.with_limits(plan, basis, units, prices), units)) }}
{% endmacro %}


{# Each unit's action under the followed policy, within the limits. `contested` units belong to other experiments. #}
{% macro policy_decisions(plan, rule, basis, units, contested) %}
    {% set must_choose = uplift.must_choose(rule, basis) %}
    {% set options = uplift.options_of(plan, basis, units, is_reused=must_choose) %}
    {% set is_free = 'contested.unit_id is null' if contested else 'true' %}
    {% set contest = 'left join (' ~ contested ~ ') as contested on contested.unit_id = ' ~ uplift.as_text('options.unit') if contested else '' %}
    {% set free = 'select options.* from (' ~ options ~ ') as options ' ~ contest ~ ' where ' ~ is_free if contested else options %}
    {% set picks = uplift.picked_options(rule, basis, free, uplift.weighed_limits(plan, basis)) if must_choose %}
    {% set has_names = must_choose and basis.further_limits %}
    {% set picks = uplift.keep('select unit, option from (' ~ picks ~ ') as picks') if has_names else picks %}
    with reasoned as (
        select
            options.*,
            {{ 'barring.detail' if has_names else uplift.literal(none, 'text') }} as barring_limit,
            case
                when options.is_held_out then 1
                when not options.is_priced then 2
                when not options.is_eligible then 3
                when not options.is_scored and {{ (rule.kind == 'targeted') | lower }} then 4
                when not {{ uplift.is_wanted(rule) }} then 5
                when not options.is_significant then 6
                when not {{ is_free }} then 7
                when {{ 'picks.unit is null' if must_choose else 'false' }} then 8
                else 9
            end as reason_code
        from ({{ options }}) as options
        {{ contest }}
        {%- if must_choose %}
        left join ({{ picks }}) as picks on picks.unit = options.unit and picks.option = options.option
        {%- endif %}
        {%- if has_names %}
        left join ({{ uplift.barring_limits(rule, basis, free, picks) }}) as barring on barring.unit = options.unit and barring.option = options.option
        {%- endif %}
    ),

    {#- A unit's reason is that of its option that came furthest. #}
    {%- set of_unit = '' if basis.has_one_arm else 'max' %}
    chosen_units as (
        select
            unit as unit_id,
            {{ of_unit }}(as_of) as as_of,
            {{ of_unit }}(reason_code) as reason_code,
            {{ of_unit }}(barring_limit) as barring_limit,
            {%- for name in ('arm', 'uplift', 'cost', 'gain') %}
            {{ of_unit }}(case when reason_code = 9 then {{ name }} end) as {{ name }}{{ ',' if not loop.last }}
            {%- endfor %}
        from reasoned
        {{ 'group by unit' if of_unit }}
    ),

    explained as (
        select
            *,
            case reason_code
                {%- for reason in ('holdout', 'missing_cost_or_value', 'ineligible', 'no_score', 'not_picked', 'not_significant', 'contact_cap', 'over_limit', 'picked') %}
                when {{ loop.index }} then '{{ reason }}'
                {%- endfor %}
            end as reason
        from chosen_units
    )

    select
        unit_id,
        coalesce(arm, {{ uplift.text(uplift.control_arm(plan)) }}) as action,
        {{ 'reason' if plan.audience else "'retrospective'" }} as reason,
        coalesce(case when reason = 'over_limit' then barring_limit end, reason) as detail,
        {%- if has_names and rule.kind != 'targeted' %}
        case when reason_code < 8 then {{ uplift.as_double(1) }} end as probability,
        {%- elif must_choose and rule.kind != 'targeted' %}
        case when reason_code < 8 then 1 else shares.share end as probability,
        {%- else %}
        {{ uplift.as_double(1) }} as probability,
        {%- endif %}
        coalesce(uplift + {{ uplift.literal(rule.effect_shift or 0, 'double') }}, 0) as expected_uplift,
        coalesce(cost, 0) as cost,
        coalesce(gain + {{ uplift.literal(rule.profit_shift or 0, 'double') }}, 0) as expected_profit,
        {{ uplift.text(rule.policy) }} as policy,
        {{ uplift.text(rule.version) }} as policy_version,
        {{ uplift.literal(rule.model_version or none, 'integer') }} as model_version,
        as_of,
        {{ uplift.built_at() }} as built_at,
        {{ uplift.literal(none, 'text') }} as round
    from explained
    {%- if must_choose and rule.kind != 'targeted' %}
    left join (
        select reason_code as share_reason, {{ uplift.as_double('count(*)') }} / sum(count(*)) over () as share from chosen_units where reason_code >= 8 group by reason_code
    ) as shares on share_reason = reason_code
    {%- endif %}
{% endmacro %}


{# The rule that the decisions follow, and its basis. #}
{% macro followed(plan, follow) %}
    {% set rule, basis = uplift.followed_rule(plan, follow), uplift.current_basis(plan) %}
    {{ return((rule, basis if rule.version else dict(basis, pieces=basis.pieces ~ ' where false'))) }}
{% endmacro %}


{# Its row of uplift_policy. Where there is none, it has no version. #}
{% macro followed_rule(plan, follow=none) %}
    {% set policy, follow = uplift.step(plan, 'policy'), follow or plan.policy.follow %}
    {% set rows = uplift.fetch(policy ~ ' order by policy') if uplift.is_building() else [] %}
    {% set chosen = (rows | selectattr('is_recommended') if follow == 'recommended' else rows | selectattr('policy', 'eq', follow)) | list %}
    {% if rows and not chosen %}
        {{ uplift.stop('policy.follow: ' ~ plan.name ~ ' has no policy "' ~ follow ~ '". Choose from ' ~ uplift.listed(rows | map(attribute='policy') | list) ~ '.') }}
    {% endif %}
    {% if not chosen %}
        {{ return({'policy': 'none', 'kind': 'none', 'version': ''}) }}
    {% endif %}
    {% set version = chosen[0].policy ~ ('@' ~ chosen[0].model_version if chosen[0].model_version else '') %}
    {{ return(dict(chosen[0], version=version)) }}
{% endmacro %}
