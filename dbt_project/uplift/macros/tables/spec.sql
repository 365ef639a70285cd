{# The plan as a row, for Python models. Everything else of the experiment waits for it, so bad columns stop here. #}
{% macro spec(plan) %}
    {% set problems = plan.problems + uplift.column_problems(plan) %}
    {% if problems and uplift.is_running() %}
        {{ uplift.stop('Mend the declaration of ' ~ plan.name ~ ' in dbt_project.yml:', problems) }}
    {% endif %}
    {% if execute and invocation_args_dict.get('sample') %}
        {{ uplift.stop('uplift cannot run under --sample: a sample of events would change the outcomes. Exclude it with --exclude tag:uplift.') }}
    {% endif %}
    {% set left_behind = uplift.left_behind(plan.name, uplift.recorded_locations()) if uplift.is_building() %}
    {% if left_behind %}
        {{ uplift.stop(plan.name ~ ' was stopped, since stored rows would be left behind:', left_behind) }}
    {% endif %}
    select
        {{ uplift.text(tojson(plan)) }} as plan,
        {{ uplift.is_retrain_requested(plan) | lower }} as is_retrain_requested,
        {{ 'true' if flags.EMPTY else 'false' }} as is_empty_run,
        {%- if plan.policy.frozen %}
        (select stored_model from ({{ uplift.frozen_row(plan, plan.policy.frozen) }}) as frozen) as frozen_model,
        {%- endif %}
        {{ uplift.built_at() }} as built_at
{% endmacro %}


{% macro column_problems(plan) %}
    {% set assignments = plan.assignments %}
    {% set uses = [
        (assignments, 'assignments', [(assignments.unit, 'an id'), (assignments.arm, 'a number' if assignments.dose else 'a plain value'), (assignments.at, 'a time'),
            (assignments.strata, 'a name'), (assignments.cluster, 'a name'), (assignments.round, 'a name'), (assignments.weight, 'a number'),
            (assignments.received, 'a number'), (assignments.probability, 'a number'), (plan.split.by, 'an id')]),
    ] %}
    {% for outcome in uplift.measured_outcomes(plan) %}
        {% set section = 'outcome' if loop.first else 'other_outcomes' %}
        {% do uses.append((outcome if uplift.is_table(outcome) else assignments, section, [(outcome.unit, 'an id'), (outcome.at, 'a time'),
            (outcome.column or outcome.aggregate.column, 'a number'), (outcome.duration, 'a number')])) %}
        {% do uses.append((assignments, section, [(outcome.window_column, 'a number')])) %}
        {% do uses.append((outcome.id_map, section ~ '.id_map', [(outcome.id_map.unit, 'an id'), (outcome.id_map.alias, 'an id')])) if outcome.id_map %}
    {% endfor %}
    {% if plan.observed_until is mapping %}
        {% do uses.append((plan.observed_until, 'observed_until', [(plan.observed_until.column, 'a time')])) %}
    {% endif %}
    {% if plan.audience %}
        {% do uses.append((plan.audience, 'audience', [(plan.audience.unit, 'an id')])) %}
    {% endif %}
    {% for input in plan.inputs %}
        {% set needs = uplift.feature_needs(plan, input) %}
        {% do uses.append((input if uplift.is_table(input) else assignments, 'features', needs)) %}
        {% if plan.audience and not uplift.is_table(input) %}
            {% do uses.append((plan.audience, 'audience', needs)) %}
        {% endif %}
    {% endfor %}

    {% set problems = [] %}
    {% for input, section, needs in uses %}
        {% for problem in uplift.unmet_needs(input, needs) %}
            {% do problems.append(section ~ ': ' ~ problem) %}
        {% endfor %}
    {% endfor %}
    {{ return(problems | unique | list) }}
{% endmacro %}


{% macro feature_needs(plan, input) %}
    {% set needs = [(input.unit, 'an id')] %}
    {% for time in (input.at, input.valid_from, input.valid_to, input.loaded_at) %}
        {% do needs.append((time, 'a time')) %}
    {% endfor %}
    {% for output in input.outputs %}
        {% set value = 'a number' if output.name in plan.scores or output.name in (plan.covariate, plan.placebo) else 'a plain value' %}
        {% set need = {'value': value, 'count_distinct': 'a name', 'age': 'a time', 'gap': 'a time'} %}
        {% do needs.extend([(output.column, need.get(output.function, 'a number')), (output.until, 'a time')]) %}
    {% endfor %}
    {{ return(needs) }}
{% endmacro %}


{% macro unmet_needs(input, needs) %}
    {% set table, columns = uplift.input_name(input), uplift.input_columns(input) %}
    {% if execute and uplift.input_relation(input).is_cte %}
        {{ return([table ~ ' is ephemeral, so its columns cannot be read; make it a view']) }}
    {% endif %}
    {% set times, numbers = ['date', 'time', 'zoned time', 'utc time'], ['integer', 'number', 'boolean'] %}
    {% set kinds = {
        'an id': ['integer', 'number', 'text'], 'a time': times, 'a number': numbers,
        'a plain value': numbers + ['text'], 'a name': numbers + times + ['text'],
    } %}
    {% set problems, needs = [], needs | list %}
    {% for name in input.key or [] %}
        {% do needs.append((name, 'a name')) %}
    {% endfor %}
    {% for name, need in needs if name %}
        {% set column = columns.get(name | lower) %}
        {% if not column %}
            {% set present = columns.values() | map(attribute='name') | join(', ') | truncate(300) %}
            {% do problems.append(table ~ ' has no column "' ~ name ~ '"; it has ' ~ present) %}
        {% elif uplift.engine().is_case_sensitive and column.name != name %}
            {% do problems.append(table ~ ' has "' ~ column.name ~ '", and this warehouse tells it from "' ~ name ~ '"; spell it as the table does') %}
        {% elif need == 'a time' and column.epoch %}
            {% do problems.extend(uplift.epoch_problems(input, column) if uplift.is_building() else []) %}
        {% elif column.kind not in kinds[need] %}
            {% set mend = 'use a date through `ages` or `gaps`' if need == 'a plain value' and column.kind in times
                else 'if it counts from 1970, declare `epoch: seconds` or `epoch: milliseconds` beside it' if need == 'a time' and column.kind in ('integer', 'number')
                else 'cast it in a model' %}
            {% do problems.append('"' ~ name ~ '" of ' ~ table ~ ' is ' ~ column.type ~ ' but must be ' ~ need ~ '; ' ~ mend) %}
        {% endif %}
    {% endfor %}
    {{ return(problems) }}
{% endmacro %}


{# Seconds that are read as milliseconds fall in 1970, and would pass every time guard. #}
{% macro epoch_problems(input, column) %}
    {% set units, value = uplift.epoch_microseconds(), uplift.finite(uplift.as_double(column.sql)) %}
    {% set tally %}
        select count({{ value }}) as known, max({{ value }}) as highest
            {%- for unit, size in units.items() %},
            count(*) filter (where {{ value }} between {{ 10 ** 15 // size }} and {{ 4 * 10 ** 15 // size }}) as in_{{ unit }} {#- 2001 to 2096 #}
            {%- endfor %}
        from {{ uplift.input_rows(dict(input, key=none)) }}
    {% endset %}
    {% set found, subject = uplift.fetch(tally)[0], '"' ~ column.name ~ '" of ' ~ uplift.input_name(input) %}
    {% for unit in units if unit != column.epoch and found['in_' ~ unit] * 100 > found.known %}
        {{ return([subject ~ ' counts ' ~ unit ~ ' in ' ~ uplift.percent(found['in_' ~ unit], found.known) ~ ' of its rows, not ' ~ column.epoch
            ~ '; declare `epoch: ' ~ unit ~ '`, or convert it in a model']) }}
    {% endfor %}
    {% set is_recent = not found.known or 1e14 < found.highest | float * units[column.epoch] < 2.6e17 %}
    {{ return([] if is_recent else [subject ~ (' reaches %g, which is no recent time in ' | format(found.highest)) ~ column.epoch ~ ' since 1970; convert it in a model']) }}
{% endmacro %}
