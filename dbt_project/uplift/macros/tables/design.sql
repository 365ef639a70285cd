{# The select `logged`, with each unit's design probability, split and fold. #}
{% macro with_design(plan, logged) %}
    {%- set counted, from_round = logged ~ ' where exclusion is null', plan.split.holdout_from_round %}
    select
        units.*,
        {%- if from_round %}
        case when rounds.began_at >= rounds.holdout_began_at then 'holdout' else 'train' end as split,
        {%- else %}
        case when units.split_hash < {{ (plan.split.holdout * 2 ** 32) | int }} then 'holdout' else 'train' end as split,
        {%- endif %}
        cast(units.split_hash % {{ plan.folds }} as integer) as fold,
        {{ 'units.logged_probability' if plan.assignments.probability else 'design.probability' }} as probability
    from ({{ logged }}) as units
    {%- if not plan.assignments.probability %}
    {%- set columns = {'round': 'text', 'stratum': 'text', 'arm': 'text', 'probability': 'double'} %}
    left join ({{ uplift.constant(uplift.design_probabilities_query(uplift.design_cells(plan, counted)), columns) }}) as design
        on design.arm = units.arm
        {{- ' and design.round = units.round' if plan.assignments.round }}
        {{- ' and design.stratum = units.stratum' if plan.assignments.strata }}
    {%- endif %}
    {%- if from_round %}
    left join (
        select
            round,
            min(assigned_at) as began_at,
            min(case when round = {{ uplift.text(from_round) }} then min(assigned_at) end) over () as holdout_began_at
        from ({{ counted }}) as units
        group by round
    ) as rounds on rounds.round = units.round
    {%- endif %}
{% endmacro %}


{# Units by round, stratum and arm, beside the planned share. A planned arm that nobody got has a row too. #}
{% macro design_cells(plan, assignments) %}
    {%- set planned = uplift.literal_rows(plan.assignments.planned_shares, {'stratum': 'text', 'arm': 'text', 'share': 'double'}) %}
    with counted as (
        select
            round,
            stratum,
            arm,
            count(*) as units,
            {{ 'count(distinct cluster_id)' if plan.assignments.cluster else 'count(*)' }} as clusters
        from ({{ assignments }}) as units
        group by round, stratum, arm
    ),

    groups as (
        {%- if plan.assignments.cluster %}
        select round, stratum, count(distinct cluster_id) as group_clusters from ({{ assignments }}) as units group by round, stratum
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
