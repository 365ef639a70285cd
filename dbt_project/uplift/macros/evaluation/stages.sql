{# The generated queries, chained. Each macro gives a mapping of selects: those that it was given, and its results. #}

{% macro measure_rankings(plan, units, rankings) %}
    {% set blocks = uplift.score_blocks_query(units, uplift.keep(uplift.score_scales_query(units, rankings))) %}
    {{ return(uplift.measure_ranges(plan, units, rankings, uplift.keep(blocks), uplift.standard_ranges_query())) }}
{% endmacro %}


{# For units that are not ranked. `rankings` also names each group's `family` and `split`. #}
{% macro measure_groups(plan, units, rankings) %}
    {% set blocks = uplift.keep(uplift.single_blocks_query(units, rankings)) %}
    {% set found = uplift.measure_ranges(plan, units, rankings, blocks, 'select 0 as first, 100 as last, false as by_arm') %}
    {{ return(dict(found, groups=uplift.keep(uplift.group_effects_query(found.effects, rankings)))) }}
{% endmacro %}


{% macro measure_ranges(plan, units, rankings, blocks, ranges) %}
    {% set totals = uplift.keep(uplift.ranking_totals_query(blocks, rankings)) %}
    {% set estimates = uplift.keep(uplift.range_estimates_query(blocks, totals, ranges)) %}
    {% if uplift.is_clustered(plan) %}
        {% set estimates = uplift.keep(uplift.clustered_range_estimates_query(estimates, units, blocks, totals)) %}
    {% endif %}
    {% set effects = uplift.keep(uplift.range_effects_query(estimates, totals)) %}
    {{ return({'units': units, 'rankings': rankings, 'blocks': blocks, 'totals': totals, 'effects': effects}) }}
{% endmacro %}


{# `paired_units` are those on which rankings are compared with each other, if they are. #}
{% macro measure_metrics(plan, found, paired_units=none) %}
    {% set blocks, totals, effects = found.blocks, found.totals, found.effects %}
    {% set influences = uplift.keep(uplift.block_influences_query(blocks, totals)) %}
    {% set areas = uplift.keep(uplift.area_estimates_query(influences, totals)) %}
    {% set losses = uplift.keep(uplift.squared_errors_query(found.units, totals)) %}
    {% set units = found.units if uplift.is_clustered(plan) else paired_units %}
    {% set clusters = uplift.keep(uplift.cluster_influences_query(units, influences, totals, losses)) if units %}
    {% set variances = uplift.keep(uplift.clustered_variances_query(areas, losses, clusters, effects)) if uplift.is_clustered(plan)
        else uplift.independent_variances_query(areas, losses) %}
    {% set metrics = uplift.ranking_metrics_query(variances, effects, uplift.peer_areas_query(blocks, totals), uplift.range_metrics_query(effects)) %}
    {{ return(dict(found, clusters=clusters, variances=variances, metrics=uplift.keep(metrics))) }}
{% endmacro %}


{% macro is_clustered(plan) %}
    {{ return(true if plan.assignments.cluster or plan.assignments.round or plan.assignments.weight else false) }}
{% endmacro %}


{# The columns of `rankings` that the generated queries read, as aggregates over outcomes. #}
{% macro ranking_settings(plan, instability=0) %}
    {{ uplift.outcome_origin_formula('min(outcome)', 'max(outcome)') }} as origin,
    {{ 'true' if plan.observational or plan.assignments.dose else 'false' }} as is_observational,
    {{ uplift.as_double(instability) }} as instability
{% endmacro %}
