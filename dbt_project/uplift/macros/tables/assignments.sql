{# The units that count, with their design probability, split and fold. #}
{% macro assignments(plan) %}
    {% set kept = uplift.step(plan, 'logged') ~ ' where exclusion is null' %}
    {% set from_round = plan.split.holdout_from_round %}
    select
        units.unit_id,
        units.round,
        units.arm,
        {{- ' units.dose,' if plan.assignments.dose }}
        units.assigned_at,
        {%- if from_round %}
        case when rounds.began_at >= rounds.holdout_began_at then 'holdout' else 'train' end as split,
        {%- else %}
        case when units.split_hash < {{ (plan.split.holdout * 2 ** 32) | int }} then 'holdout' else 'train' end as split,
        {%- endif %}
        cast(units.split_hash % {{ plan.folds }} as integer) as fold,
        {{ 'units.logged_probability' if plan.assignments.probability else 'design.probability' }} as probability,
        units.cluster_id,
        units.stratum,
        units.split_hash
        {%- for carried in uplift.carried_columns(plan).values() %},
        units.{{ carried }}
        {%- endfor %}
    from ({{ kept }}) as units
    {%- if not plan.assignments.probability %}
    left join ({{ uplift.design_probabilities_query(uplift.design_cells(plan)) }}) as design
        on design.arm = units.arm
        {{- ' and design.round = units.round' if plan.assignments.round }}
        {{- ' and design.stratum = units.stratum' if plan.assignments.strata }}
    {%- endif %}
    {%- if from_round %}
    inner join (
        select
            round,
            min(assigned_at) as began_at,
            min(case when round = {{ uplift.text(from_round) }} then min(assigned_at) end) over () as holdout_began_at
        from ({{ kept }}) as units
        group by round
    ) as rounds on rounds.round = units.round
    {%- endif %}
{% endmacro %}


{# Units by round, stratum and arm, beside the planned share. A planned arm that nobody got has a row too. #}
{% macro design_cells(plan) %}
    {%- set kept = uplift.step(plan, 'logged') ~ ' where exclusion is null' %}
    {%- set planned = uplift.literal_rows(plan.assignments.planned_shares, {'stratum': 'text', 'arm': 'text', 'share': 'double'}) %}
    with counted as (
        select
            round,
            stratum,
            arm,
            count(*) as units,
            {{ 'count(distinct cluster_id)' if plan.assignments.cluster else 'count(*)' }} as clusters
        from ({{ kept }}) as kept
        group by round, stratum, arm
    ),

    groups as (
        {%- if plan.assignments.cluster %}
        select round, stratum, count(distinct cluster_id) as group_clusters from ({{ kept }}) as kept group by round, stratum
        {%- else %}
        select round, stratum, sum(units) as group_clusters from counted group by round, stratum
        {%- endif %}
    ),

    planned as (
        select groups.round, groups.stratum, shares.arm, shares.share
        from groups
        inner join ({{ planned }}) as shares on coalesce(shares.stratum, groups.stratum) = groups.stratum
    )

    select
        round,
        stratum,
        arm,
        {{ uplift.as_double('coalesce(units, 0)') }} as units,
        {{ uplift.as_double('coalesce(clusters, 0)') }} as clusters,
        {{ uplift.as_double('group_clusters') }} as group_clusters,
        share as planned_share
    from counted
    full join planned using (round, stratum, arm)
    inner join groups using (round, stratum)
{% endmacro %}
