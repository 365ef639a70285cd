{# What the list is, what it earns and how sure that is. All that reports a decision reads this. #}

{% macro verdict_totals() %}
    {{ return({
        'policy': 'text', 'policy_version': 'text', 'round': 'text', 'evidence': 'text', 'reason': 'text', 'is_lower_better': 'boolean',
        'decided_units': 'bigint', 'treated_units': 'bigint', 'cost': 'double', 'effect': 'double',
        'profit': 'double', 'profit_low': 'double', 'profit_high': 'double', 'robustness_value': 'double',
    }) }}
{% endmacro %}


{% macro verdict_columns() %}
    {{ return(dict(uplift.verdict_totals(), headline='text', built_at='timestamp')) }}
{% endmacro %}


{% macro verdict(plan) %}
    {% do uplift.wait_for_steps_before(plan, 'verdict') %}
    {% do uplift.add_part('confirmation', uplift.confirmation(plan)) if 'confirmation' in plan.parts %}
    {% do uplift.add_part('list_outcomes', uplift.list_outcomes(plan)) if 'list_outcomes' in plan.parts %}
    {% do uplift.add_part('limits', uplift.limits(plan)) if 'limits' in plan.parts %}
    {% do uplift.add_part('verdict', uplift.list_verdict(plan)) %}
    {{ uplift.all_parts() }}
{% endmacro %}


{# The list's own totals. Their interval reaches as far, for each treated unit, as that of the policy which made it. #}
{% macro list_verdict(plan) %}
    {%- set decisions, policies = uplift.step(plan, 'decisions'), uplift.step(plan, 'policy') %}
    {%- set rule, frozen = uplift.listed_rule(plan) %}
    with listed as (
        select
            count(*) as decided_units,
            count(case when detail = 'picked' then 1 end) as treated_units,
            count(case when detail not in ('holdout', 'ineligible', 'missing_cost_or_value') then 1 end) as open_units,
            count(case when detail = 'contact_cap' then 1 end) as yielded_units,
            coalesce(sum(cost), 0) as cost,
            {#- A pilot can be drawn before anything is expected of it. #}
            {%- for name, column in {'effect': 'expected_uplift', 'profit': 'expected_profit'}.items() %}
            case when count({{ column }}) = count(*) then coalesce(sum({{ column }}), 0) end as {{ name }},
            {%- endfor %}
            max(policy_version) as policy_version,
            max(round) as round
        from ({{ decisions }}) as decisions
    ),

    blankets as (
        select
            max(profit_per_unit_high) as most_hoped,
            max(case when is_within_limits then null else profit_per_unit_low end) as most_barred
        from ({{ policies }}) as policies
        where kind = 'all'
    ),

    tests as (
        {%- if frozen and 'confirmation' in plan.parts %}
        select
            count(case when status = 'confirmed' then 1 end) as confirmed,
            count(case when status = 'refuted' then 1 end) as refuted
        from ({{ uplift.step(plan, 'confirmation') }}) as confirmation
        where scope = 'overall' and policy_version = {{ uplift.text(frozen) }}
        {%- else %}
        select 0 as confirmed, 0 as refuted
        {%- endif %}
    ),

    bounded as (
        select
            *
            {%- for end in ('low', 'high') %},
            case when treated_units = 0 then 0 else profit + treated_units * (
                {{ uplift.literal(rule.get('profit_per_unit_' ~ end), 'double') }} - {{ uplift.literal(rule.get('profit_per_unit'), 'double') }}
            ) / nullif({{ uplift.literal(rule.get('share_treated'), 'double') }}, 0) end as profit_{{ end }}
            {%- endfor %}
        from listed
        cross join blankets
        cross join tests
    ),

    labelled as (
        select
            *,
            case
                when treated_units = 0 then 'none'
                when refuted > 0 then 'best_guess'
                when confirmed > 0 then 'confirmed'
                when profit_low > 0 then 'supported'
                else 'best_guess'
            end as evidence,
            case
                when treated_units > 0 then null
                when open_units = 0 then 'nobody_eligible'
                when yielded_units > 0 then 'limits'
                when {{ 'false' if rule.get('is_recommended') and not frozen else 'true' }} then 'as_declared'
                when most_hoped < 0 then 'loses'
                when most_barred > 0 then 'limits'
                else 'cannot_tell'
            end as reason
        from bounded
    )

    select
        {{ uplift.text(rule.policy) }} as policy,
        {{ plan.economics.lower_is_better | lower }} as is_lower_better,
        {{ uplift.literal(rule.get('robustness_value'), 'double') }} as robustness_value,
        {%- for name in uplift.verdict_totals() if name not in ('policy', 'is_lower_better', 'robustness_value') %}
        {{ name }},
        {%- endfor %}
        {{ uplift.headline(plan, rule, frozen) }} as headline,
        {{ uplift.built_at() }} as built_at
    from labelled
    where {{ 'true' if frozen or rule.kind == 'pilot' else 'exists (' ~ policies ~ ')' }}
{% endmacro %}


{# The row of uplift_policy that made the list, as it was valued, and its name if it is a frozen one. #}
{% macro listed_rule(plan) %}
    {% set select = 'select policy_version, round from (' ~ uplift.step(plan, 'decisions') ~ ') as decisions limit 1' %}
    {% set drawn = uplift.fetch(select) | selectattr('round') | list if uplift.is_building() else [] %}
    {% set name = drawn[0].policy_version if drawn else plan.policy.frozen %}
    {% set stored = 'select settings from (' ~ uplift.frozen_row(plan, name or '') ~ ') as frozen' %}
    {% for row in (uplift.fetch(stored) if name and uplift.is_building() else []) %}
        {{ return((fromjson(row.settings).rule, name)) }}
    {% endfor %}
    {{ return(({'policy': 'pilot', 'kind': 'pilot'} if drawn else uplift.followed_rule(plan), none)) }}
{% endmacro %}


{# One experiment's row of uplift_verdict. Only the latest run's list has a verdict, and only if that run finished. #}
{% macro current_verdict(plan) %}
    {%- set checks = uplift.step(plan, 'checks') %}
    with states as (
        select
            max(built_at) as checked_at,
            case
                when count(case when status = 'fail' then 1 end) > 0 then 'failed'
                when count(case when status = 'pending' then 1 end) > 0 then 'pending'
                when count(case when check_name = 'training_units' and status = 'warn' then 1 end) > 0 then 'too_small'
                else 'unfinished'
            end as state
        from ({{ checks }}) as checks
    )
    select
        case when verdict.built_at is null or (verdict.policy = 'pilot' and states.state <> 'unfinished') then states.state else 'ready' end as state,
        {%- for name in uplift.verdict_totals() %}
        {{ 'case when listed.built_at is null and verdict.built_at is null then 0 else verdict.' ~ name ~ ' end' if name in ('treated_units', 'cost', 'effect', 'profit')
            else "coalesce(verdict.evidence, 'none')" if name == 'evidence' else 'verdict.' ~ name }} as {{ name }},
        {%- endfor %}
        coalesce(verdict.headline, case states.state
            when 'failed' then 'No decision: a check failed.'
            when 'pending' then 'Too early to decide.'
            when 'too_small' then 'No decision: there are too few units to train a model and judge it.'
            else 'No decision: it is not built, or its last run did not finish.'
        end) as headline,
        coalesce(verdict.built_at, states.checked_at) as built_at
    from states
    cross join (select max(built_at) as built_at from ({{ uplift.step(plan, 'decisions') }}) as decisions) as listed
    left join ({{ uplift.step(plan, 'verdict') }}) as verdict
        on states.state <> 'failed' and verdict.built_at >= states.checked_at
        and (verdict.decided_units = 0 or verdict.built_at >= listed.built_at)
{% endmacro %}
