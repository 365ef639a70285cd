{# All that is measured of the evidence, whatever the audience. #}
{% macro evaluation(plan) %}
    {% do uplift.add_part('arms', uplift.arms(plan)) %}
    {% set binned = uplift.binned_evidence(plan) if 'feature_bins' in plan.parts %}
    {% do uplift.add_part('feature_bins', uplift.feature_bins(binned)) if 'feature_bins' in plan.parts %}
    {% do uplift.add_part('effects', uplift.effects(plan, binned)) %}
    {% set ranked = uplift.add_rankings(plan) if 'ranges' in plan.parts %}
    {% do uplift.add_part('clan', uplift.clan(plan, ranked)) if 'clan' in plan.parts %}
    {% do uplift.add_further_outcomes(plan) if plan.further or plan.ratios %}
    {% do uplift.add_part('score_pieces', uplift.score_pieces(plan, ranked)) %}
    {% do uplift.add_part('guardrail_misses', uplift.guardrail_misses(plan)) if 'guardrail_misses' in plan.parts %}
    {% do uplift.add_part('tree_sample', uplift.tree_sample(plan)) if 'tree_sample' in plan.parts %}
    {% do uplift.add_part('dose_response', uplift.dose_response(plan)) if 'dose_response' in plan.parts %}
    {% do uplift.add_reusable_parts(plan) if 'known_balance' in plan.parts %}
    {{ uplift.all_parts() }}
{% endmacro %}


{# For each treated arm, what turns a unit of the evidence into its doubly robust score. #}
{% macro arms(plan) %}
    {% set caps = uplift.keep(uplift.outcome_cap_query(uplift.step(plan, 'frame'))) %}
    select *, (select cap from ({{ caps }}) as caps) as cap, {{ uplift.literal(none if plan.further_outcome else uplift.recorded_inputs(plan), 'text') }} as inputs_hash
    from ({{ uplift.side_levels_query(uplift.capped_evidence(plan, caps)) }}) as sides
{% endmacro %}


{% macro arms_columns() %}
    {{ return(dict(uplift.side_levels_columns(), cap='double', inputs_hash='text')) }}
{% endmacro %}


{# The deciding rows, with the few extreme outcomes pulled in, if there are any. #}
{% macro capped_evidence(plan, caps) %}
    {% set found = uplift.fetch_once('select distinct cap from (' ~ caps ~ ') as caps where cap is not null') %}
    {% set evidence = uplift.deciding_evidence(plan) %}
    {{ return(uplift.capped_evidence_query(evidence, uplift.literal_rows(found, {'cap': 'double'})) if found else evidence) }}
{% endmacro %}


{% macro treated_arms(plan) %}
    {{ return(uplift.fetch_once(uplift.step(plan, 'arms') ~ ' order by arm')) }}
{% endmacro %}


{% macro count_units(plan) %}
    {{ return(uplift.treated_arms(plan) | map(attribute='units') | max | default(0) | int) }}
{% endmacro %}
