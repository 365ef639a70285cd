{# Features of the experiment's units and of the audience, from the same macros. #}

{% macro audience(plan) %}
    {% do uplift.step_relation(plan, 'spec') %}
    {#- Each input that is joined reads the units again. #}
    {% set units = uplift.keep(uplift.audience_rows(plan)) if plan.inputs | selectattr('unit') | list else uplift.audience_rows(plan) %}
    {% if uplift.is_building() %}
        {% do uplift.guard_audience(plan, units) %}
    {% endif %}
    {{ uplift.features_of(plan, plan.audience, units, ['units.unit_id', 'units.assigned_at as as_of']) }}
{% endmacro %}


{% macro audience_rows(plan) %}
    {%- set columns = uplift.input_columns(plan.audience) %}
    {%- set unit = uplift.column(columns, plan.audience.unit) %}
    select distinct
        {{ uplift.unit_id(unit) }} as unit_id,
        '' as round,
        {{ uplift.audience_time(plan) }} as assigned_at
        {%- for name, carried in uplift.carried_columns(plan, with_outcome=false).items() %},
        {{ uplift.column(columns, name).sql }} as {{ carried }}
        {%- endfor %}
    from {{ uplift.input_rows(plan.audience) }}
    where {{ unit.sql }} is not null
{% endmacro %}


{% macro audience_time(plan) -%}
    {{ uplift.declared_time(plan, plan.audience.as_of, 'audience.as_of') if plan.audience.as_of else uplift.built_at() }}
{%- endmacro %}


{# `units` selects unit_id, round, assigned_at and the carried columns of the table `origin`.
   `known_until` moves the time guard to a time in UTC, and lets that time itself pass.
   `keys` is a cheaper select of the same units, for the inputs to join. #}
{% macro features_of(plan, origin, units, leading_columns, with_coverage=false, known_until=none, keys=none) %}
    {%- set origin_columns = uplift.input_columns(origin) %}
    {%- set subject = {
        'sql': keys or units,
        'id_kind': uplift.column(origin_columns, origin.unit).kind,
        'time': dict(uplift.assignment_time(plan, 'units.assigned_at'), known_until=known_until),
    } %}
    select
        {{ leading_columns | join(', ') }}
        {%- for input in plan.inputs %}
            {%- set alias = 'input_' ~ loop.index %}
            {%- set own_row = none if input.unit else uplift.carried_as('units', plan, origin_columns) %}
            {%- for output in input.outputs %},
                {%- set joined = alias ~ '.value_' ~ loop.index %}
        {% if not input.unit -%}
            {{ uplift.row_feature(plan, input, output, own_row, subject.time) }}
        {%- elif output.function in ('count', 'count_distinct', 'sum') -%}
            coalesce({{ joined }}, 0)
        {%- else -%}
            {{ joined }}
        {%- endif %} as {{ uplift.quote(output.name) }}
            {%- endfor %}
        {%- endfor %}
        {%- for input in plan.inputs %}{% if with_coverage and input.unit %},
        input_{{ loop.index }}.unit_id is not null as uplift_has_input_{{ loop.index }}
        {%- endif %}{% endfor %}
    from ({{ units }}) as units
    {%- for input in plan.inputs %}{% if input.unit %}
    left join (
        {{- uplift.event_features(plan, input, subject) if input.at else uplift.row_features(plan, input, subject) }}
    ) as input_{{ loop.index }} on {{ uplift.same_row(plan, 'input_' ~ loop.index, 'units') }}
    {%- endif %}{% endfor %}
{% endmacro %}


{# The time guard: true only where the column's time is strictly before the unit's. #}
{% macro is_before(column, time, zone) -%}
    {%- set cutoff = {'sql': time.known_until, 'kind': 'utc time'} if time.known_until else time -%}
    {{ uplift.comparable(column, cutoff, zone) }} {{ '<=' if time.known_until else '<' }} {{ uplift.comparable(cutoff, column, zone) }}
{%- endmacro %}


{# An input's columns as a query sees them under an alias. #}
{% macro aliased_columns(input, alias) %}
    {% set columns = {} %}
    {% for name, column in uplift.input_columns(input).items() %}
        {% do columns.update({name: dict(column, sql=alias ~ '.' ~ column.sql)}) %}
    {% endfor %}
    {{ return(columns) }}
{% endmacro %}


{# A row for each row of the table `units` and feature: the `kept` columns, and its `level` or its `number`. #}
{% macro feature_values(units, names, columns, kept=[]) %}
    {%- set values = {'level': {}, 'number': {}} %}
    {%- for name in names %}
        {%- set column = uplift.column(columns, name) %}
        {%- set is_text = column.kind == 'text' %}
        {%- do values['level' if is_text else 'number'].update({name: uplift.as_text(column.sql) if is_text else uplift.number(column)}) %}
    {%- endfor %}
    {%- for role in values if values[role] %}
    {{ 'union all' if not loop.first }}
    select
        {%- for name in kept %} {{ name }},{% endfor %}
        feature,
        {{ 'level' if role == 'level' else uplift.literal(none, 'text') }} as level,
        {{ 'number' if role == 'number' else uplift.literal(none, 'double') }} as number
    from ({{ uplift.stacked(units, kept, values[role], role) }}) as stacked
    {%- endfor %}
{% endmacro %}
