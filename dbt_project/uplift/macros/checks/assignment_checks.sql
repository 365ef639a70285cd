{% macro assignment_checks(plan) %}
    {% set tally %}
        select coalesce(exclusion, 'kept') as fate, sum(units) as units, sum(log_rows) as log_rows
        from ({{ uplift.tally(plan) }}) as tally
        group by 1
    {% endset %}
    {% set rows = uplift.fetch(tally) %}
    {% set units, total = {}, rows | sum(attribute='units') %}
    {% for row in rows %}
        {% do units.update({row.fate: row.units}) %}
    {% endfor %}
    {% set results = [uplift.result(
        'logged_units', 'pass' if total else ('pending' if plan.assignments.at else 'fail'),
        uplift.counted(rows | sum(attribute='log_rows'), 'row') ~ ' of ' ~ uplift.input_name(plan.assignments) ~ ' give '
            ~ uplift.counted(total) ~ ('; the first assignment counts.' if total else '. Add rows, or mend its `where`.'),
        total
    )] %}
    {% if not total %}
        {{ return(results) }}
    {% endif %}

    {% do results.append(uplift.conflict_check(plan)) %}
    {% for fate, check_name, status, cause in [
        ('rows_disagree', 'one_row_per_unit', 'fail' if units.get('rows_disagree', 0) * 100 > total else 'warn',
            'their rows differ and no time says which came first. Give each unit one row, or declare `assignments.at`'),
        ('incomplete', 'complete_assignments', 'warn', 'an id, arm, time, round, stratum or cluster is missing'),
        ('bad_probability', 'valid_probability', 'fail', 'the probability is missing or outside 0 to 1. Mend that column'),
        ('bad_weight', 'valid_weight', 'fail', 'the sampling weight is missing or not above 0. Mend that column'),
        ('not_randomised', 'randomised_units', 'warn', 'a probability of 0 or 1 leaves nothing to compare them with'),
        ('window_open', 'closed_windows', 'warn', 'they were assigned last, and their outcome is blank unless the event has already happened,'
            ~ ' as where the window has not closed. Counting only those would overstate the rate'),
    ] if fate in units %}
        {% do results.append(uplift.result(check_name, status, 'Left out ' ~ uplift.counted(units[fate]) ~ ': ' ~ cause ~ '.', units[fate])) %}
    {% endfor %}

    {#- An id that stands for many units, such as a placeholder, would take them all out and count as one. #}
    {% set shared = rows | selectattr('fate', 'in', ('two_arms', 'rows_disagree')) | list if not plan.assignments.at else [] %}
    {% set ids, lost = shared | sum(attribute='units'), shared | sum(attribute='log_rows') %}
    {% if (lost - 2 * ids) * 100 > rows | sum(attribute='log_rows') and lost > 5 * ids %}
        {% do results.append(uplift.result('distinct_ids', 'fail', uplift.counted(lost, 'differing row') ~ ' share only ' ~ uplift.counted(ids, 'id')
            ~ ', as where ids are placeholders or a spreadsheet has rounded them. Restore the ids, or leave those rows out.', ids)) %}
    {% endif %}

    {% set arms = uplift.dose_range_check(plan) if plan.assignments.dose else uplift.arms_check(plan) %}
    {{ return(results + [arms] + (uplift.design_checks(plan) if arms.status == 'pass' else [])) }}
{% endmacro %}


{# Sampled units that agree in their features would often agree in their arm and outcome too. Counts never do. #}
{% macro counted_rows_checks(plan) %}
    {% set rows, features = uplift.count_rows(uplift.featured_units(plan)), [] %}
    {% for name in plan.columns[:100] %}
        {% do features.append(uplift.quote(name)) %}
    {% endfor %}
    {% set distinct = 'select distinct ' ~ (features + ['']) | join(', ') %}
    {% set kinds = uplift.count_rows(distinct ~ '1 as one from (' ~ uplift.featured_units(plan) ~ ') as units') %}
    {% if rows - kinds < [20, rows / 2] | min or uplift.count_rows(distinct ~ 'arm, outcome from (' ~ uplift.featured_units(plan) ~ ') as units') < rows %}
        {{ return([]) }}
    {% endif %}
    {{ return([uplift.result('sampled_rows', 'fail', 'No two rows agree in features, arm and outcome, so "' ~ plan.assignments.weight ~ '" seems to count like units. '
        ~ 'A sampling weight is for rows that are single units. Repeat each row as often as it counts, with an id for each, and drop the weight.', rows)]) }}
{% endmacro %}


{% macro conflict_check(plan) %}
    {% set tally %}
        select round, sum(units) as units, sum(case when exclusion = 'two_arms' then units else 0 end) as conflicts
        from ({{ uplift.tally(plan) }}) as tally
        group by round
        order by round
    {% endset %}
    {% set rounds, excesses = uplift.fetch(tally), [] %}
    {% for each in rounds if each.conflicts * 100 > each.units %}
        {% do excesses.append(uplift.percent(each.conflicts, each.units) ~ (' of round ' ~ each.round if each.round else '')) %}
    {% endfor %}
    {% set conflicts = rounds | sum(attribute='conflicts') %}
    {% set detail = 'Left out ' ~ uplift.counted(conflicts) ~ ' seen in two arms' %}
    {% if excesses %}
        {% set mend = 'Mend the log' ~ ('.' if plan.assignments.round else ' or, if units are randomised anew each time, declare `assignments.round`.') %}
        {{ return(uplift.result('one_arm_per_unit', 'fail', detail ~ ': ' ~ excesses[:5] | join(', ') ~ ', above the limit of 1%. ' ~ mend, conflicts)) }}
    {% endif %}
    {{ return(uplift.result('one_arm_per_unit', 'warn' if conflicts else 'pass', detail ~ '.' if conflicts else 'No unit was seen in two arms.', conflicts)) }}
{% endmacro %}


{% macro arms_check(plan) %}
    {% set declared = plan.assignments %}
    {% set tally %}
        select arm, cast(sum(units) as bigint) as units from ({{ uplift.tally(plan) }}) as tally
        where exclusion is null or exclusion = 'not_compared'
        group by arm
        order by arm
        limit {{ plan.max_arms + 1 }}
    {% endset %}
    {% set sizes = uplift.fetch(tally) %}
    {% set arms, treated = sizes | map(attribute='arm') | list, sizes | rejectattr('arm', 'eq', declared.control) | list %}
    {#- Where no design vouches for a tiny arm, it is a typing error, and its few outcomes could win the recommendation. #}
    {% set least = [plan.min_training_units, ((treated | map(attribute='units') | list) + [0]) | max / 10] | min %}
    {% set strays = [] if declared.arms or declared.probability else treated | selectattr('units', 'lt', least) | list %}
    {% set unknown = arms | reject('in', declared.arms or arms) | list %}
    {% set problem %}
        {% if not arms %}
            No unit is left in any arm. Mend what leaves them out.
        {% elif arms | length > plan.max_arms %}
            "{{ declared.arm }}" has more than {{ plan.max_arms }} values, the limit on arms. Name the column that holds the arm.
        {% elif declared.control not in arms %}
            No unit is in the control "{{ declared.control }}"; the arms are {{ uplift.listed(arms) }}. Name one of them as the control.
            {{- ' In YAML, put quotes round yes, no, on and off.' if declared.control in ('true', 'false') }}
        {% elif unknown %}
            Unknown arm {{ uplift.listed(unknown) }}. Add it to the shares, or leave it out with `where`.
        {% elif strays %}
            The arm "{{ strays[0].arm }}" has only {{ uplift.counted(strays[0].units) }}, as a misspelt name would. Mend it, leave
            {{- ' those rows out or, if it was planned so small, declare the `shares`.' }}
        {% elif arms | length < 2 %}
            Every unit is in the control "{{ declared.control }}". An experiment needs a treated arm too.
        {% endif %}
    {% endset %}
    {{ return(uplift.result('known_arms', 'fail' if problem | trim else 'pass', problem | trim or 'The arms are ' ~ uplift.listed(arms) ~ '.')) }}
{% endmacro %}
