{# Scores that the user supplies, in the shape of trained ones. One ranking serves every treated arm. #}
{% macro supplied_scores(plan) %}
    {%- set frame = uplift.step(plan, 'frame') %}
    {%- set populations = {frame: 'round, split'} %}
    {%- do populations.update({uplift.step(plan, 'audience'): "'' as round, 'audience' as split"} if plan.audience else {}) %}
    select
        scores.*,
        arms.arm,
        {%- for name in ('outcome_control', 'outcome_treated', 'uplift_low', 'uplift_high') %}
        {{ uplift.literal(none, 'double') }} as {{ name }},
        {%- endfor %}
        {{ uplift.literal(none, 'integer') }} as model_version,
        {{ uplift.built_at() }} as built_at
    from (
        {%- for name in plan.scores %}
        {{ 'union all' if not loop.first }}
        {%- for units, labels in populations.items() %}
        {{ 'union all' if not loop.first }}
        select {{ uplift.text(name) }} as model, {{ uplift.as_text('unit_id') }} as unit_id, {{ labels }}, {{ uplift.number({'sql': uplift.quote(name)}) }} as uplift
        from ({{ units }}) as units
        {%- endfor %}
        {%- endfor %}
    ) as scores
    cross join (
        select distinct arm from ({{ frame }}) as frame where arm <> {{ uplift.text(plan.assignments.control) }}
    ) as arms
{% endmacro %}
