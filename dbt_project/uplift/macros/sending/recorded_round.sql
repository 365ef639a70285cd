{# While a round is under way, it is the list: any other would contact its control units. #}

{# The latest round, if its outcome window is open or `uplift assign` has just drawn it. #}
{% macro round_under_way(plan) %}
    {% set history = uplift.standing_history(plan) if plan.audience %}
    {% if not (history and uplift.can_fetch()) %}
        {{ return(none) }}
    {% endif %}
    {% set select %}
        select
            rounds.round, rounds.policy_version, frozen.policy, frozen.model_version, frozen.outcome,
            {{ uplift.days_between('rounds.assigned_at', uplift.now()) }} as age_days
        from (select distinct round, assigned_at, policy_version from ({{ history }}) as history) as rounds
        left join {{ uplift.policy_store() }} as frozen on frozen.experiment = {{ uplift.text(plan.name) }} and frozen.name = rounds.policy_version
        order by rounds.assigned_at desc, rounds.round desc
    {% endset %}
    {% set rounds = uplift.fetch_once(select) %}
    {% for round in rounds if local_md5(round.round) == var('uplift_drawn_round_hash', none) %}
        {{ return(round) }}
    {% endfor %}
    {% for round in rounds if round.age_days < ((fromjson(round.outcome) if round.outcome else plan.outcome).window_days or 0) %}
        {{ return(round) }}
    {% endfor %}
    {{ return(none) }}
{% endmacro %}


{# The round's actions, for today's audience. Whoever has opted out since is left alone, whatever was drawn. #}
{% macro recorded_decisions(plan, basis, units, round) %}
    {%- set control = uplift.text(uplift.control_arm(plan)) %}
    with options as ({{ uplift.priced_options(plan, basis, units) }}),

    explained as (
        select
            units.unit_id,
            units.as_of,
            drawn.action,
            drawn.probability,
            drawn.expected_cost,
            case
                when units.uplift_is_held_out or drawn.cohort = 'holdout' then 'holdout'
                when not units.uplift_is_eligible or drawn.cohort = 'ineligible' then 'ineligible'
                when drawn.cohort in ('window_open', 'contact_cap') then drawn.cohort
                when coalesce(drawn.cohort, 'not_enrolled') = 'not_enrolled' then 'not_enrolled'
                when drawn.action = {{ control }} then 'not_picked'
                else 'picked'
            end as detail
        from (
            select *, coalesce({{ basis.economics.eligible or 'true' }}, false) as uplift_is_eligible from ({{ units.sql }}) as units
        ) as units
        left join ({{ uplift.step(plan, 'history') }}) as drawn
            on drawn.round = {{ uplift.text(round.round) }} and drawn.unit_id = {{ uplift.as_text('units.unit_id') }}
    )

    select
        explained.unit_id,
        case when detail = 'picked' then explained.action else {{ control }} end as action,
        detail as reason,
        detail,
        case when detail in ('picked', 'not_picked') then explained.probability else 1 end as probability,
        case when detail = 'picked' then options.uplift else 0 end as expected_uplift,
        case when detail = 'picked' then explained.expected_cost else 0 end as cost,
        case when detail = 'picked' then options.gain else 0 end as expected_profit,
        {{ uplift.literal(round.policy or 'pilot', 'text') }} as policy,
        {{ uplift.literal(round.policy_version or 'pilot', 'text') }} as policy_version,
        {{ uplift.literal(round.model_version | int if round.model_version else none, 'integer') }} as model_version,
        explained.as_of,
        {{ uplift.built_at() }} as built_at,
        {{ uplift.literal(round.round, 'text') }} as round
    from explained
    left join options on options.unit = explained.unit_id and options.arm = explained.action
{% endmacro %}
