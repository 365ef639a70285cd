{# A model reads a missing table as a lapsed customer, and would treat the whole audience as such. #}
{% macro audience_checks(plan) %}
    {% set scored = (plan.features if plan.trains or plan.policy.frozen else []) + plan.scores %}
    {% set audience, features = uplift.step(plan, 'audience'), uplift.featured_units(plan) %}
    {% if not scored or not uplift.count_rows(audience ~ ' limit 1') or not uplift.count_rows(features ~ ' limit 1') %}
        {{ return([]) }}
    {% endif %}

    {% set now, problems = uplift.filled_counts(plan, audience, scored), [] %}
    {% for input in plan.inputs %}
        {% set names = input.outputs | map(attribute='name') | select('in', scored) | list %}
        {% set sparse = [] %}
        {% for name in names if uplift.has_collapsed(now.filled[name], now.units, 1) %}
            {% do sparse.append(name) %}
        {% endfor %}
        {% if input.at and names %}
            {% do problems.extend((uplift.unmatched_ids(plan, input, loop.index, now.units) if sparse == names else []) or uplift.missing_events(plan, input)) %}
        {% elif sparse %}
            {% set then = uplift.filled_counts(plan, features, sparse) %}
            {% for name in sparse if uplift.has_collapsed(now.filled[name], now.units, then.filled[name] / then.units) %}
                {% do problems.append('"' ~ name ~ '" has a value for ' ~ uplift.percent(now.filled[name], now.units) ~ ' of the audience, and had one for '
                    ~ uplift.percent(then.filled[name], then.units) ~ " of the experiment's units. Fill it, or remove the feature.") %}
            {% endfor %}
        {% endif %}
    {% endfor %}
    {% set detail = problems[:10] | join(' ') or "The audience's features are as complete as the experiment's." %}
    {{ return([dict(uplift.result('audience_coverage', 'fail' if problems else 'pass', detail, now.units), bars_sending=true)]) }}
{% endmacro %}


{# Whether under a twentieth of the usual share has a value, beyond chance. #}
{% macro has_collapsed(found, total, usual_share) %}
    {{ return(found * 20 < total * usual_share and (1 - usual_share) ** total < 1e-4) }}
{% endmacro %}


{# The units, and those with a value of each named feature. A count or sum of no events is none. #}
{% macro filled_counts(plan, units, names) %}
    {% set outputs = plan.inputs | sum(attribute='outputs', start=[]) | selectattr('name', 'in', names) | list %}
    {% set tally %}
        select
            count(*) as units
            {%- for output in outputs %}{% set column = uplift.quote(output.name) %},
            count({{ 'nullif(' ~ column ~ ', 0)' if output.function in ('count', 'count_distinct', 'sum') else column }}) as filled_{{ loop.index }}
            {%- endfor %}
        from ({{ units }}) as units
    {% endset %}
    {% set found, filled = uplift.fetch(tally)[0], {} %}
    {% for output in outputs %}
        {% do filled.update({output.name: found['filled_' ~ loop.index] | int}) %}
    {% endfor %}
    {{ return({'units': found.units | int, 'filled': filled}) }}
{% endmacro %}


{# Events of any time count here, so that an audience of lapsed customers passes. #}
{% macro unmatched_ids(plan, input, position, units) %}
    {% set matched = uplift.count_rows('select distinct units.unit_id from (' ~ uplift.step(plan, 'audience') ~ ') as units '
        ~ uplift.join_on_unit(plan.audience, input, 'events')) %}
    {% set then = uplift.coverage(plan, position) %}
    {% set problem = uplift.percent(matched, units) ~ ' of the ids in ' ~ uplift.input_name(plan.audience) ~ '.' ~ plan.audience.unit ~ ' have an event in '
        ~ uplift.input_name(input) ~ ', against ' ~ uplift.percent(then.covered, then.units) ~ ' in the experiment. Write the ids the same way in both.' %}
    {{ return([problem] if uplift.has_collapsed(matched, units, then.covered | int / then.units | int) else []) }}
{% endmacro %}


{# Judged on the whole table, since the audience may rightly have no recent events. #}
{% macro missing_events(plan, input) %}
    {% set measured = input.outputs | selectattr('column') | unique(attribute='column') | list %}
    {% set days, table = uplift.events_by_day(plan, input, measured), uplift.input_name(input) %}
    {% if not days %}
        {{ return([]) }}
    {% endif %}

    {% set silence, window = days[0].age, input.windows_days | min | default(none) %}
    {% set recent = days | selectattr('age', 'le', silence + 100) | list %}
    {% set before_test = days | selectattr('age', 'gt', days[0].test_age) | list %}
    {% set pauses = [1, before_test[0].age - days[0].test_age if before_test else 0] %}
    {% for day in recent[1:] %}
        {% do pauses.append(day.age - recent[loop.index0].age) %}
    {% endfor %}
    {#- A late load is borne while it leaves most of the shortest window filled. #}
    {% set borne = [window, [3, window / 4] | max, 14] | min if window else 14 %}
    {% if silence > [2 * pauses | max, borne] | max and recent | sum(attribute='events') >= 50 %}
        {{ return([table ~ ' has no event in the ' ~ uplift.counted(silence, 'day') ~ " before the audience's time, as if it had stopped loading. "
            ~ 'Load it, or set `audience.as_of` to a time that it reaches.']) }}
    {% endif %}

    {% set problems, span = [], silence + (window or 14) %}
    {% set new, old = days | selectattr('age', 'lt', span) | list, days | selectattr('age', 'ge', span) | list %}
    {% for output in measured %}
        {% set filled = 'filled_' ~ loop.index %}
        {% if old and uplift.has_collapsed(new | sum(attribute=filled), new | sum(attribute='events'), old | sum(attribute=filled) / old | sum(attribute='events')) %}
            {% do problems.append('"' ~ output.column ~ '" has gone missing from the latest events of ' ~ table ~ '. Fill it, or remove its features.') %}
        {% endif %}
    {% endfor %}
    {{ return(problems) }}
{% endmacro %}


{# For each day with events, newest first: its `age` at the audience's time, and `test_age`, that of the last assignment. #}
{% macro events_by_day(plan, input, measured) %}
    {% set columns, zone = uplift.input_columns(input), plan.time_zone %}
    {% set at, as_of = uplift.column(columns, input.at), {'sql': uplift.audience_time(plan), 'kind': 'utc time'} %}
    {% set today = uplift.local_day(as_of, zone) %}
    {% set tally %}
        select
            {{ uplift.days_between('days.day', today) }} as age,
            {{ uplift.days_between(uplift.local_day({'sql': 'test.ended_at', 'kind': 'utc time'}, zone), today) }} as test_age,
            days.events
            {%- for output in measured %}, days.filled_{{ loop.index }}{% endfor %}
        from (
            select
                {{ uplift.local_day(at, zone) }} as day,
                count(*) as events
                {%- for output in measured %},
                count({{ uplift.column(columns, output.column).sql }}) as filled_{{ loop.index }}
                {%- endfor %}
            from {{ uplift.input_rows(input) }}
            where {{ uplift.is_before(at, as_of, zone) }} and {{ uplift.in_utc(at, zone) }} > {{ uplift.plus_days(today, -7300) }}
            group by 1
        ) as days
        cross join (select max(assigned_at) as ended_at from ({{ uplift.assignments(plan) }}) as units) as test
        order by age
    {% endset %}
    {% set days = [] %}
    {% for row in uplift.fetch(tally) %}
        {% do days.append({}) %}
        {% for name, number in row.items() %}
            {% do days[-1].update({name: number | round | int}) %}
        {% endfor %}
    {% endfor %}
    {{ return(days) }}
{% endmacro %}
