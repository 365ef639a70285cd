{# The frame's rows as the evaluation reads them. #}

{# Adds `uplift_cluster`: clusters are numbered so that they can be pooled, and an independent unit is its own. #}
{% macro numbered_frame(plan) %}
    {%- set frame = uplift.step(plan, 'frame') %}
    {%- if uplift.is_clustered(plan) %}
    select frame.*, numbers.uplift_cluster
    from ({{ frame }}) as frame
    inner join (
        {%- if uplift.engine().is_distributed %}
        {{ uplift.cluster_numbers_in_parts(frame) }}
        {%- else %}
        select cluster_id, row_number() over (order by cluster_id) as uplift_cluster
        from ({{ frame }}) as frame
        group by cluster_id
        {%- endif %}
    ) as numbers on numbers.cluster_id = frame.cluster_id
    {%- else %}
    select frame.*, frame.unit_id as uplift_cluster from ({{ frame }}) as frame
    {%- endif %}
{% endmacro %}


{# The same numbers without one sort of all ids: those that start alike are numbered apart, after all earlier parts. #}
{% macro cluster_numbers_in_parts(frame) %}
    {%- set ends = 'select min(cluster_id) as lowest, max(cluster_id) as highest from (' ~ frame ~ ') as frame' %}
    {%- set ids = uplift.fetch(ends)[0].values() | select | map('string') | list if uplift.is_building() else [] %}
    {%- set shared = modules.re.match('(?s)(.*).*\\x00\\1', ids | join('\x00')) %}
    with ids as (
        select distinct cluster_id, substr(cluster_id, 1, {{ (shared.group(1) | length if shared else 0) + 4 }}) as part from ({{ frame }}) as frame
    )
    select cluster_id, earlier + row_number() over (partition by part order by cluster_id) as uplift_cluster
    from ids
    inner join (select part, sum(count(*)) over (order by part) - count(*) as earlier from ids group by part) as parts using (part)
{% endmacro %}


{# Joins to each unit of `frame` the treated `arms` that it could have got. #}
{% macro join_treated_arms(plan) %}
    {%- set arm_set = 'uplift_arm_set' if uplift.has_arm_sets(plan) %}
    inner join (
        select arm, cast(dense_rank() over (order by arm) as integer) as number{{ ', ' ~ arm_set if arm_set }}
        from ({{ uplift.step(plan, 'frame') }}) as frame
        where arm <> {{ uplift.text(plan.assignments.control) }}
        group by arm{{ ', ' ~ arm_set if arm_set }}
    ) as arms on {{ 'arms.uplift_arm_set = frame.uplift_arm_set' if arm_set else 'true' }}
{% endmacro %}


{% macro side(arm, treated, against) -%}
    cast(case {{ arm }} when {{ treated }} then 1 when {{ against }} then 0 else 2 end as {{ uplift.type('smallint') }})
{%- endmacro %}


{# Each arm's line on the covariate. With no covariate, the line is flat at the arm's mean. #}
{% macro covariate_lines(plan) %}
    {{ uplift.covariate_lines_query(
        'select 0 as study, arm, outcome, ' ~ uplift.covariate(plan) ~ ' as covariate from (' ~ uplift.step(plan, 'frame') ~ ') as frame'
    ) }}
{% endmacro %}


{% macro covariate(plan) -%}
    {{ uplift.finite(uplift.number({'sql': 'frame.' ~ uplift.quote(plan.covariate)})) if plan.covariate else uplift.as_double(0) }}
{%- endmacro %}


{# A unit of `frame` as predicted by the joined columns of `covariate_lines` that start with `prefix`. #}
{% macro on_line(plan, prefix) -%}
    {{ uplift.covariate_prediction_formula(uplift.covariate(plan), prefix ~ 'centre', prefix ~ 'level', prefix ~ 'slope') }}
{%- endmacro %}


{% macro learner_names(plan) %}
    {% set names = [] %}
    {% for learner in plan.learners if plan.trains %}
        {% do names.append(learner if learner is string else learner.name) %}
    {% endfor %}
    {{ return(names) }}
{% endmacro %}


{# Maps each value of a column, as `level_text` writes it, to itself if it is among the commonest. #}
{% macro common_levels(plan, column, units) %}
    select
        value,
        case when row_number() over (order by count(*) desc, value) <= {{ plan.max_levels }} then value else '(other)' end as level
    from (select {{ uplift.level_text(column) }} as value from ({{ units }}) as frame) as named
    group by value
{% endmacro %}


{% macro level_text(column) -%}
    coalesce({{ uplift.label({'kind': column.kind, 'sql': 'frame.' ~ uplift.quote(column.name)}) }}, '(missing)')
{%- endmacro %}


{% macro frame_columns(plan, names) %}
    {% set known = uplift.columns_of(uplift.step_relation(plan, 'frame')) %}
    {% set columns = [] %}
    {% for name in names %}
        {% do columns.append({'name': name, 'kind': uplift.column(known, name).kind}) %}
    {% endfor %}
    {{ return(columns) }}
{% endmacro %}
