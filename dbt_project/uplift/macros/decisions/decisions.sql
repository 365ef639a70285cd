{# Each unit's action under the followed policy, within the limits. #}
{% macro decisions(plan) %}
    {% set units = uplift.decided_units(plan) %}
    {% set rule, basis = uplift.declared_frozen(plan) if plan.policy.frozen else uplift.followed(plan) %}
    {% set options = 'select * from options' %}
    {{ uplift.options_and_limits(plan, basis, units) }},

    picks as ({{ uplift.limited_picks(rule, basis, units, options, 'select * from limits') }}),

    wanted as (select unit, option from ({{ uplift.wanted_options(rule, basis, units, options) }}) as wanted),

    judged as (
        select
            options.unit,
            max(case when picks.unit is not null then options.arm end) as action,
            sum(case when picks.unit is not null then options.uplift else 0 end) as expected_uplift,
            sum(case when picks.unit is not null then options.cost else 0 end) as cost,
            sum(case when picks.unit is not null then options.gain else 0 end) as expected_profit,
            {#- The unit's reason is that of the option that came furthest. #}
            max(case
                when picks.unit is not null then 7
                when not options.is_priced then 1
                when not options.is_eligible then 2
                when not options.is_scored and {{ (rule.kind == 'targeted') | lower }} then 3
                when wanted.unit is null then 4
                when not options.is_significant then 5
                else 6
            end) as stage
        from options
        left join picks on picks.unit = options.unit and picks.option = options.option
        left join wanted on wanted.unit = options.unit and wanted.option = options.option
        group by options.unit
    ),

    explained as (
        select
            units.unit_id,
            units.as_of,
            judged.*,
            case
                when units.uplift_is_held_out then 'holdout'
                {%- for reason in ('missing_cost_or_value', 'ineligible', 'no_score', 'not_picked', 'not_significant', 'over_limit', 'picked') %}
                when stage = {{ loop.index }} then '{{ reason }}'
                {%- endfor %}
            end as detail
        from ({{ units.sql }}) as units
        inner join judged on judged.unit = units.uplift_unit
    )

    select
        unit_id,
        coalesce(action, {{ uplift.text(plan.assignments.control) }}) as action,
        {{ 'detail' if plan.audience else "'retrospective'" }} as reason,
        detail,
        {%- if rule.kind != 'targeted' and uplift.has_limits(basis.economics) %}
        case when stage < 6 then 1 else shares.share end as probability,
        {%- else %}
        {{ uplift.as_double(1) }} as probability,
        {%- endif %}
        expected_uplift,
        cost,
        expected_profit,
        {{ uplift.text(rule.policy) }} as policy,
        {{ uplift.text(rule.version) }} as policy_version,
        {{ uplift.literal(rule.model_version or none, 'integer') }} as model_version,
        as_of,
        {{ uplift.built_at() }} as built_at
    from explained
    {%- if rule.kind != 'targeted' and uplift.has_limits(basis.economics) %}
    left join (
        select stage as share_stage, {{ uplift.as_double('count(*)') }} / sum(count(*)) over () as share from judged where stage >= 6 group by stage
    ) as shares on share_stage = stage
    {%- endif %}
{% endmacro %}


{# The row of uplift_policy that the decisions follow, and its basis. #}
{% macro followed(plan) %}
    {% set policy, follow = uplift.step(plan, 'policy'), plan.policy.follow %}
    {% set rows = uplift.fetch(policy ~ ' order by policy') if uplift.is_building() else [] %}
    {% set chosen = (rows | selectattr('is_recommended') if follow == 'recommended' else rows | selectattr('policy', 'eq', follow)) | list %}
    {% if rows and not chosen %}
        {{ uplift.stop('policy.follow: ' ~ plan.name ~ ' has no policy "' ~ follow ~ '". Choose from ' ~ uplift.listed(rows | map(attribute='policy') | list) ~ '.') }}
    {% endif %}
    {% set basis = uplift.current_basis(plan) %}
    {% if not chosen %}
        {{ return(({'policy': 'none', 'kind': 'none', 'version': ''}, dict(basis, pieces=basis.pieces ~ ' where false'))) }}
    {% endif %}
    {% set version = chosen[0].policy ~ ('@' ~ chosen[0].model_version if chosen[0].model_version else '') %}
    {{ return((dict(chosen[0], version=version), basis)) }}
{% endmacro %}
