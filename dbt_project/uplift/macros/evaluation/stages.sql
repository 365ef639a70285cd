{# The generated queries, chained as common table expressions. `units` is a select, so that it is never copied. #}

{# Reads `rankings`. #}
{% macro blocks_stage(units) %}
    scales as ({{ uplift.score_scales_query(units, 'select * from rankings') }}),
    blocks as ({{ uplift.score_blocks_query(units, 'select * from scales') }})
{% endmacro %}


{# Reads `rankings` and `blocks`. #}
{% macro totals_stage() %}
    totals as ({{ uplift.ranking_totals_query('select * from blocks', 'select * from rankings') }})
{% endmacro %}


{# Reads `blocks` and `totals`. #}
{% macro effects_stage(plan, units, ranges=none) %}
    {%- set blocks, totals = 'select * from blocks', 'select * from totals' %}
    estimates as ({{ uplift.range_estimates_query(blocks, totals, ranges or uplift.standard_ranges_query()) }}),
    {%- if uplift.is_clustered(plan) %}
    clustered as ({{ uplift.clustered_range_estimates_query('select * from estimates', units, blocks, totals) }}),
    {%- endif %}
    effects as (
        {{ uplift.range_effects_query('select * from ' ~ ('clustered' if uplift.is_clustered(plan) else 'estimates'), totals) }}
    )
{% endmacro %}


{# Reads `blocks`, `totals` and `effects`. #}
{% macro metrics_stage(plan, units, is_paired=false) %}
    {%- set blocks, totals, effects = 'select * from blocks', 'select * from totals', 'select * from effects' %}
    {%- set influences, areas, losses = 'select * from influences', 'select * from areas', 'select * from losses' %}
    influences as ({{ uplift.block_influences_query(blocks, totals) }}),
    areas as ({{ uplift.area_estimates_query(influences, totals) }}),
    losses as ({{ uplift.squared_errors_query(units, totals) }}),
    {%- if is_paired or uplift.is_clustered(plan) %}
    clusters as ({{ uplift.cluster_influences_query(units, influences, totals, losses) }}),
    {%- endif %}
    variances as (
        {%- if uplift.is_clustered(plan) %}
        {{ uplift.clustered_variances_query(areas, losses, 'select * from clusters', effects) }}
        {%- else %}
        {{ uplift.independent_variances_query(areas, losses) }}
        {%- endif %}
    ),
    peers as ({{ uplift.peer_areas_query(blocks, totals) }}),
    metrics as ({{ uplift.ranking_metrics_query('select * from variances', effects, 'select * from peers', uplift.range_metrics_query(effects)) }})
{% endmacro %}


{# For units that are not ranked. Reads `rankings`, which also names each one's `family` and `split`. #}
{% macro groups_stage(plan, units) %}
    blocks as ({{ uplift.single_blocks_query(units, 'select * from rankings') }}),
    {{ uplift.totals_stage() }},
    {{ uplift.effects_stage(plan, units, 'select 0 as first, 100 as last, false as by_arm') }},
    grouped as ({{ uplift.group_effects_query('select * from effects', 'select * from rankings') }})
{% endmacro %}


{% macro is_clustered(plan) %}
    {{ return(true if plan.assignments.cluster or plan.assignments.round else false) }}
{% endmacro %}


{# The columns of `rankings` that the generated queries read, as aggregates over outcomes. #}
{% macro ranking_settings(plan, instability=0) %}
    {{ uplift.outcome_origin_formula('min(outcome)', 'max(outcome)') }} as origin,
    {{ 'true' if plan.observational or plan.assignments.dose else 'false' }} as is_observational,
    {{ uplift.as_double(instability) }} as instability
{% endmacro %}
