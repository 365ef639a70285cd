{# The select `logged`, with each unit's design probability, arm set, split and fold. #}
{% macro with_design(plan, logged) %}
    {%- set weight = plan.assignments.weight and uplift.carried_number(plan, plan.assignments.weight) %}
    {%- set counted, from_round = logged ~ ' where exclusion is null', plan.split.holdout_from_round %}
    select
        units.*,
        {%- if from_round %}
        case when rounds.began_at >= rounds.holdout_began_at then 'holdout' else 'train' end as split,
        {%- else %}
        case when units.split_hash < {{ (plan.split.holdout * 2 ** 32) | int }} then 'holdout' else 'train' end as split,
        {%- endif %}
        {{ 'offers.arm_set, offers.is_compared' if uplift.has_arm_sets(plan) else 'cast(0 as bigint) as arm_set, true as is_compared' }},
        cast(units.split_hash % {{ plan.folds }} as integer) as fold,
        {{ 'units.logged_probability' if plan.assignments.probability else 'design.probability' }} as probability
    from ({{ logged }}) as units
    {%- if not plan.assignments.probability %}
    {%- set columns = {'round': 'text', 'stratum': 'text', 'arm': 'text', 'probability': 'double'} %}
    left join ({{ uplift.constant(uplift.design_probabilities_query(uplift.design_cells(plan, counted, weight)), columns) }}) as design
        on design.arm = units.arm and {{ uplift.same_cell(plan, 'design', 'units') }}
    {%- endif %}
    {%- if uplift.has_arm_sets(plan) %}
    {%- set columns = {'round': 'text', 'stratum': 'text', 'arm_set': 'bigint', 'is_compared': 'boolean'} %}
    left join ({{ uplift.constant(uplift.arm_sets(plan, counted), columns) }}) as offers on {{ uplift.same_cell(plan, 'offers', 'units') }}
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


{% macro same_cell(plan, left, right) -%}
    true
    {{- ' and ' ~ left ~ '.round = ' ~ right ~ '.round' if plan.assignments.round }}
    {{- ' and ' ~ left ~ '.stratum = ' ~ right ~ '.stratum' if plan.assignments.is_stratified }}
{%- endmacro %}


{# Whether rounds or strata can differ in the arms that they offer. #}
{% macro has_arm_sets(plan) %}
    {% set declared = plan.assignments %}
    {{ return((declared.round or declared.is_stratified) and not (declared.planned_shares or declared.dose or plan.observational)) }}
{% endmacro %}


{# For each round and stratum, a number that stands for the set of arms on offer, and whether any meets the control there. #}
{% macro arm_sets(plan, assignments) %}
    {%- set is_logged = plan.assignments.probability %}
    with cells as (
        select
            round,
            stratum,
            arm,
            count(*) as units,
            {{ 'count(distinct cluster_id)' if plan.assignments.cluster else 'count(*)' }} as draws,
            sum(1 / logged_probability) as weight
        from ({{ assignments }}) as units
        group by round, stratum, arm
    ),

    offered as (
        select round, stratum, arm, 1 as drawn from cells
        {%- if is_logged %}
        {#- Logged probabilities count on the small cells that lack an arm by chance. #}
        union all
        select groups.round, groups.stratum, arms.arm, 0
        from (select round, stratum, sum(draws) as draws from cells group by round, stratum) as groups
        cross join (select arm, sum(units) / sum(weight) as share from cells group by arm order by arm limit {{ plan.max_arms }}) as arms
        where groups.draws * arms.share < 5
        {%- endif %}
    )

    select
        round,
        stratum,
        cast(sum({{ uplift.unit_hash('', 'arm') }}) as bigint) as arm_set,
        {#- A lone arm belies a logged probability below 1, which is for the check of the sample ratio to say. #}
        count(*) filter (where arm = {{ uplift.text(plan.assignments.control) }}) > 0
            {{ 'or sum(drawn) = 1' if is_logged else 'and count(*) > 1' }} as is_compared
    from (select round, stratum, arm, max(drawn) as drawn from offered group by round, stratum, arm) as arms
    group by round, stratum
{% endmacro %}


{# An aggregate that counts units. Under sampling weights it is scaled to vary as a plain count would. #}
{% macro effective_units(plan, weight, units) %}
    {% if not plan.assignments.weight %}
        {{ return('count(*)') }}
    {% endif %}
    {% set found = uplift.fetch_once('select sum(' ~ weight ~ ') / sum(power(' ~ weight ~ ', 2)) as scale from (' ~ units ~ ') as units') %}
    {{ return('sum(' ~ weight ~ ') * ' ~ uplift.literal(found[0].scale if found else 1, 'double')) }}
{% endmacro %}


{# Units by round, stratum and arm, beside the planned share. A planned arm that nobody got has a row too. #}
{% macro design_cells(plan, assignments, weight='sampling_weight') %}
    {%- set planned = uplift.literal_rows(plan.assignments.planned_shares, {'stratum': 'text', 'arm': 'text', 'share': 'double'}) %}
    {%- set units = uplift.effective_units(plan, weight, assignments) %}
    with counted as (
        select
            round,
            stratum,
            arm,
            {{ units }} as units,
            {{ 'count(distinct cluster_id)' if plan.assignments.cluster else units }} as clusters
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
