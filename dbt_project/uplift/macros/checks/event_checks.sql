{# Whether the outcome's events are all there, once each, and under the units' ids. Some window has closed. #}
{% macro event_checks(plan) %}
    {% set declared, zone = plan.outcome, plan.time_zone %}
    {% set ends %}
        select {{ uplift.as_text('min(began_at)') }} as began_at, {{ uplift.as_text('least(' ~ uplift.plus_days('max(last_observed_at)', declared.window_days) ~ ', ' ~ uplift.observed_until(plan).sql ~ ')'
            if declared.window_column else uplift.plus_days('max(last_observed_at)', declared.window_days)) }} as ended_at
        from ({{ uplift.tally(plan) }}) as tally
        where exclusion is null
    {% endset %}
    {% set found = uplift.fetch(ends)[0] %}
    {% set start, end = uplift.literal(found.began_at, 'timestamp'), uplift.literal(found.ended_at, 'timestamp') %}
    {% set at, rows = uplift.column(uplift.input_columns(declared), declared.at), uplift.input_rows(dict(declared, key=none)) %}
    {% set time, last_day = uplift.in_utc(at, zone), uplift.local_day({'sql': end, 'kind': 'utc time'}, zone) %}
    {% set began = {'sql': start, 'kind': 'utc time'} %}
    {% set is_during = uplift.comparable(at, began, zone) ~ ' >= ' ~ uplift.comparable(began, at, zone) ~ ' and ' ~ time ~ ' < ' ~ end %}
    {% set select %}
        select
            substr({{ uplift.as_text('day') }}, 1, 10) as day,
            {{ uplift.as_double(uplift.days_between('day', last_day)) }} as age,
            {{ uplift.as_double('events') }} as events,
            during
        from (
            select {{ uplift.local_day(at, zone) }} as day, count(*) as events, count(*) filter (where {{ is_during }}) as during
            from {{ rows }}
            where {{ time }} between {{ uplift.plus_days(start, -100) }} and {{ uplift.plus_days(end, 100) }}
            group by 1
        ) as days
    {% endset %}
    {% set days = uplift.keep(select) %}
    {% set windows %}
        select
            {{ uplift.as_double(uplift.days_between(uplift.local_day({'sql': uplift.plus_days('began_at', declared.window_days), 'kind': 'utc time'}, zone), last_day)) }} as age,
            {{ uplift.as_double('observed') }} as observed, total, squares
        from ({{ uplift.tally(plan) }}) as tally
        where observed > 0
    {% endset %}
    {% set results = [uplift.loading_check(plan, days, windows)] + uplift.key_checks(declared, [declared.aggregate]) %}
    {% do results.extend([uplift.alias_check(plan)] if declared.id_map else []) %}

    {% set events = uplift.fetch('select coalesce(sum(during), 0) as n from (' ~ days ~ ') as days')[0].n | int %}
    {% if events %}
        {#- All events of some of the ids tell as much. #}
        {% set one_in = events // 500000 + 1 %}
        {% set sample = 'select * from ' ~ rows ~ ' where ' ~ is_during ~ ' and ' ~ uplift.spelt('quick_hash', "coalesce(" ~ uplift.as_text(uplift.quote(declared.unit)) ~ ", '')")
            ~ ' % ' ~ one_in ~ ' = 0' %}
        {% do results.append(uplift.matching_check(plan, sample)) %}
        {% do results.extend([] if declared.key or declared.aggregate.function == 'any' else [uplift.repeats_check(plan, sample)]) %}
    {% endif %}
    {{ return(results) }}
{% endmacro %}


{% macro loading_check(plan, days, windows) %}
    {% set table, stops = uplift.input_name(plan.outcome), [] %}
    {% for each in uplift.fetch(uplift.final_silence_query(days, windows)) if each.silence * 10 > plan.outcome.window_days %}
        {% do stops.append((each.day, table ~ ' has no event in the ' ~ uplift.counted(each.silence, 'day') ~ ' after ' ~ each.day)) %}
    {% endfor %}
    {% for each in (uplift.fetch(uplift.lost_responses_query(uplift.cohorts(plan, 'day'))) if not stops else []) %}
        {% do stops.append((each.period, 'Of the units assigned after ' ~ each.period ~ ', ' ~ '{:,.0f}'.format(each.found) ~ ' have an event in ' ~ table
            ~ ' where about ' ~ '{:,.0f}'.format(each.expected) ~ ' should')) %}
    {% endfor %}
    {% for day, finding in stops %}
        {{ return(uplift.result('events_loaded', 'fail', finding ~ ', as if it had stopped loading, and missing events would count as none. Load it, or declare'
            ~ ' `observed_until: "' ~ day ~ '"`. If there truly were none, waive this check.')) }}
    {% endfor %}
    {{ return(uplift.result('events_loaded', 'pass', table ~ ' shows no sign of having stopped loading.')) }}
{% endmacro %}


{% macro matching_check(plan, sample) %}
    {% set declared, id = plan.outcome, uplift.quote(plan.outcome.unit) %}
    {% set shares %}
        with ids as (select {{ id }}, count(*) as uplift_events from ({{ sample }}) as events group by {{ id }})
        select (select sum(uplift_events) from ids) as events, coalesce(sum(uplift_events), 0) as matched
        from (
            select distinct events.{{ id }}, events.uplift_events
            from ({{ uplift.logged(plan) }}) as units
            {{ uplift.join_on_unit(plan.assignments, declared, 'events', 'select * from ids') }}
        ) as matched
    {% endset %}
    {% set found = uplift.fetch(shares)[0] %}
    {% set detail = uplift.percent(found.matched, found.events or 0) ~ ' of the events in ' ~ uplift.input_name(declared) ~ ' during the experiment carry the id of one of its units.' %}
    {% if declared.id_map or found.matched * 10 >= (found.events or 0) * 9 %}
        {{ return(uplift.result('matching_ids', 'pass', detail)) }}
    {% endif %}
    {{ return(uplift.result('matching_ids', 'warn', detail ~ ' That is as it should be if only some customers took part. If ids change, as at a login, declare'
        ~ ' the table that links them: `outcome: {id_map: {model, unit, alias}}`.')) }}
{% endmacro %}


{% macro alias_check(plan) %}
    {% set sharing %}
        select count(distinct unit_id) as units, (select sum(units) from ({{ uplift.tally(plan) }}) as tally where exclusion is null) as everyone
        from (
            select unit_id, count(*) over (partition by uplift_alias, round) as sharers
            from ({{ uplift.assignments(plan) }}) as units
            inner join ({{ uplift.aliases(plan.outcome.id_map) }}) as aliases on aliases.uplift_id = {{ uplift.as_text('units.unit_id') }}
        ) as units
        where sharers > 1
    {% endset %}
    {% set found = uplift.fetch(sharing)[0] %}
    {% if not found.units %}
        {{ return(uplift.result('one_unit_per_alias', 'pass', 'No two units share an alias.', 0)) }}
    {% endif %}
    {{ return(uplift.result('one_unit_per_alias', 'fail' if found.units * 100 > found.everyone else 'warn', uplift.counted(found.units) ~ ' share an alias in '
        ~ uplift.input_name(plan.outcome.id_map) ~ ', so its events count for each of them. Keep one unit for each alias, such as the first assigned.', found.units)) }}
{% endmacro %}


{# Two deliveries of an event differ at most in other times, such as that of their loading. #}
{% macro repeats_check(plan, sample) %}
    {% set declared, columns, table = plan.outcome, uplift.input_columns(plan.outcome), uplift.input_name(plan.outcome) %}
    {% set unit, at = uplift.column(columns, declared.unit), uplift.column(columns, declared.at) %}
    {% set others = columns.values() | selectattr('kind', 'in', ('integer', 'number', 'boolean', 'text')) | reject('in', (unit, at)) | list %}
    {% set names = ([unit, at] + others) | join(', ', attribute='sql') %}
    {% set distinct_rows = uplift.keep('select ' ~ names ~ ', count(*) as uplift_copies from (' ~ sample ~ ') as events where ' ~ unit.sql ~ ' is not null group by ' ~ names) %}
    {% set time = uplift.in_utc(at, 'UTC') %}
    {% set moments %}
        select
            {{ time }} <> date_trunc('hour', {{ time }}) as is_precise,
            {{ uplift.as_double('count(*)') }} as lines,
            {{ uplift.as_double('sum(uplift_copies)') }} as deliveries,
            min(uplift_copies) > 1 and min(uplift_copies) = max(uplift_copies) as is_doubled
        from ({{ distinct_rows }}) as events
        group by {{ unit.sql }}, {{ at.sql }}
    {% endset %}
    {% set found = uplift.fetch(uplift.repeated_events_query(moments))[0] %}
    {% set keys = uplift.unique_columns(distinct_rows, others | selectattr('kind', 'in', ('integer', 'text')) | list) if found.is_common else [] %}
    {% set detail = uplift.percent(found.copies or 0, found.deliveries or 0) ~ ' of the rows of ' ~ table ~ ' repeat another' %}
    {% if not (keys or found.is_redelivered) %}
        {{ return(uplift.result('repeated_events', 'pass', detail ~ (', as the lines of an order can.' if found.is_common else '.'))) }}
    {% endif %}
    {% set ids = [] %}
    {% for name in keys if modules.re.search('(?i)(id|key)$', name) %}
        {% do ids.append(name) %}
    {% endfor %}
    {% set key = ids or keys or [declared.unit, declared.at, declared.aggregate.column] | select | list %}
    {{ return(uplift.result('repeated_events', 'fail', detail ~ ', as if events were delivered twice. To count each once, declare the columns that identify one,'
        ~ ' such as `outcome: {key: ' ~ tojson(key) ~ '}`. If every row is an event of its own, waive this check.')) }}
{% endmacro %}


{% macro unique_columns(rows, columns) %}
    {% set counts %}
        select count(*) as n{% for column in columns %}, count(distinct {{ column.sql }}) as values_{{ loop.index }}{% endfor %} from ({{ rows }}) as events
    {% endset %}
    {% set found, names = uplift.fetch(counts)[0], [] %}
    {% for column in columns %}
        {% do names.extend([column.name] if found['values_' ~ loop.index] == found.n else []) %}
    {% endfor %}
    {{ return(names) }}
{% endmacro %}


{# A key that several lines of an order share would drop all but one of them. #}
{% macro key_checks(input, measures) %}
    {% if not input.key %}
        {{ return([]) }}
    {% endif %}
    {% set read = ([input.unit] + measures | map(attribute='column') | select | list) | unique | list %}
    {% set tally %}
        select coalesce(sum(copies - 1), 0) as copies, count(*) filter (where differs) as conflicts
        from (
            select
                count(*) as copies,
                {% for name in read %}{% set value = uplift.as_text(uplift.quote(name)) -%}
                {{ 'or' if not loop.first }} min({{ value }}) <> max({{ value }}) or count({{ value }}) not in (0, count(*))
                {% endfor %} as differs
            from {{ uplift.input_rows(dict(input, key=none)) }}
            where true{% for name in input.key %} and {{ uplift.quote(name) }} is not null{% endfor %}
            group by {% for name in input.key %}{{ uplift.quote(name) }}{{ ', ' if not loop.last }}{% endfor %}
        ) as events
    {% endset %}
    {% set found, table = uplift.fetch(tally)[0], uplift.input_name(input) %}
    {% if found.conflicts %}
        {{ return([uplift.result('one_event_per_key', 'fail', 'For ' ~ uplift.counted(found.conflicts, 'key') ~ ' of ' ~ table ~ ', the rows differ in ' ~ uplift.listed(read) | replace('", "', '" or "')
            ~ ', so they are no copies. Add to `key` what tells them apart, or keep the row that holds.')]) }}
    {% endif %}
    {{ return([uplift.result('one_event_per_key', 'pass', 'Left out ' ~ uplift.counted(found.copies, 'repeated row') ~ ' of ' ~ table ~ '.')]) }}
{% endmacro %}
