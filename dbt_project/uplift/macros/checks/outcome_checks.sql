{% macro outcome_checks(plan) %}
    {% set declared = plan.outcome %}
    {% set tally %}
        select
            arm,
            {%- for name, column in {'assigned': 'units', 'observed': 'observed'}.items() %}
            cast(sum({{ column }}) as bigint) as {{ name }},
            {%- endfor %}
            min(lowest) as lowest,
            max(highest) as highest,
            sum(total) as total,
            sum(squares) as squares
        from ({{ uplift.tally(plan) }}) as tally
        where exclusion is null
        group by arm
        order by arm
        limit {{ plan.max_arms }}
    {% endset %}
    {% set arms = uplift.fetch(tally) %}
    {% set results = [uplift.observed_until_check(plan)] if declared.at else [] %}
    {% if not arms %}
        {{ return(results) }}
    {% endif %}

    {% set observed = uplift.horizon_check(plan) if declared.is_censored else uplift.observed_check(plan, arms) %}
    {% do results.append(observed) %}
    {% do results.extend([uplift.window_length_check(plan)] if declared.window_column else []) %}
    {% if declared.column and not declared.duration and observed.status == 'warn' %}
        {% do results.extend(uplift.blank_checks(plan) if declared.if_missing is none else []) %}
        {% do results.extend([] if plan.observational else [uplift.loss_check(plan)]) %}
    {% endif %}
    {% if declared.at and plan.assignments.round %}
        {% do results.append(uplift.window_overlap_check(plan)) %}
    {% elif declared.column and declared.unit %}
        {% do results.extend(uplift.tied_row_checks(declared, [declared.column])) %}
    {% endif %}
    {% if observed.status in ('pass', 'warn') %}
        {% do results.extend(uplift.event_checks(plan) if declared.at else []) %}
        {% do results.append(dict(uplift.variation_check(plan, arms), **(uplift.watched_units(plan) if declared.is_censored else {}))) %}
        {% do results.extend(uplift.extreme_outcome_checks(plan, arms)) %}
        {% do results.extend([uplift.training_check(plan, arms)] if plan.trains else []) %}
    {% endif %}
    {{ return(results) }}
{% endmacro %}


{% macro blank_checks(plan) %}
    {% for found in uplift.fetch(uplift.doubtful_blanks_query(uplift.cohorts(plan, 'hour'))) if found.is_doubtful %}
        {{ return([uplift.result('blank_outcomes', 'fail', '"' ~ plan.outcome.column ~ '" is blank for ' ~ uplift.percent(found.blanks, found.units)
            ~ ' of the units, and the result turns on what that means. If nothing happened, as with no purchase, declare `outcome: {if_missing: 0}`'
            ~ ' (`--if-missing 0`). If it stays blank until a window closes, '
            ~ ('leave out the units whose window is open' if plan.assignments.at else 'declare the time of assignment in `assignments.at` (`--at`)')
            ~ '. If it was not measured, declare `outcome: {if_missing: leave_out}` (`--if-missing leave_out`).', found.blanks)]) }}
    {% endfor %}
    {{ return([]) }}
{% endmacro %}


{# The worst arm in which a number of the log differs from the control's beyond chance, as a list of at most one. #}
{% macro unequal_arms(plan, number) %}
    {% set values %}
        select
            'number' as feature,
            {{ uplift.literal(none, 'text') }} as level,
            {{ uplift.as_double(number) }} as number,
            arm_set,
            arm,
            arm = {{ uplift.text(plan.assignments.control) }} as is_control,
            probability / sampling_weight as probability,
            cluster_id,
            {{ uplift.cluster_weight(plan, 'probability', '') }} as cluster_weight
        from ({{ uplift.assignments(plan) }}) as units
    {% endset %}
    {{ return(uplift.fetch('select * from (' ~ uplift.feature_balance_query(values) ~ ') as balance where is_imbalanced order by abs(mean_treated - mean_control) desc, arm limit 1')) }}
{% endmacro %}


{# A missing outcome is tested as a feature would be: where the treatment causes it, the arms that remain differ. #}
{% macro loss_check(plan) %}
    {% for row in uplift.unequal_arms(plan, 'case when outcome is null then 1 else 0 end') %}
        {#- Many sound trials lose a few points more in one arm. #}
        {% set status = 'fail' if (row.mean_treated - row.mean_control) | abs > 0.05 else 'warn' %}
        {{ return(uplift.result('equal_loss', status, 'The outcome is missing for ' ~ uplift.percent(row.mean_treated, 1) ~ ' of "' ~ row.arm ~ '" and '
            ~ uplift.percent(row.mean_control, 1) ~ ' of the control, so the units that remain may not be alike. If a blank means no event, declare `outcome: {if_missing: 0}`'
            ~ ' (`--if-missing 0`); if not, recover the outcomes.')) }}
    {% endfor %}
    {{ return(uplift.result('equal_loss', 'pass', 'The arms lack outcomes about equally often.')) }}
{% endmacro %}


{% macro observed_until_check(plan) %}
    {% set comparison %}
        select substr({{ uplift.as_text('until') }}, 1, 19) as until, until > {{ uplift.plus_days(uplift.built_at(), 60 / 86400) }} as is_future
        from (select {{ uplift.observed_until(plan).sql }} as until) as watermark
    {% endset %}
    {% set found = uplift.fetch(comparison)[0] %}
    {% if found.is_future %}
        {{ return(uplift.result('observed_until', 'fail', '`observed_until` is ' ~ found.until
            ~ ' UTC, in the future, so events that have yet to happen would count as none. Set it to a time up to which the data is complete.')) }}
    {% endif %}
    {{ return(uplift.result('observed_until', 'pass', 'Events count until ' ~ found.until ~ ' UTC.' if found.until else 'No event has been loaded yet.')) }}
{% endmacro %}


{% macro observed_check(plan, arms) %}
    {% set missing = arms | sum(attribute='assigned') - arms | sum(attribute='observed') %}
    {% set unobserved = arms | rejectattr('observed') | map(attribute='arm') | list %}
    {% if unobserved and plan.outcome.at %}
        {{ return(uplift.result('outcome_observed', 'pending', 'No outcome window has closed yet in ' ~ uplift.listed(unobserved) ~ '.', missing)) }}
    {% elif unobserved %}
        {{ return(uplift.result('outcome_observed', 'fail', 'No unit in ' ~ uplift.listed(unobserved) ~ ' has a value of "'
            ~ plan.outcome.column ~ '". Write 0 where there was no event, and see that the ids match.', missing)) }}
    {% elif missing %}
        {% set cause = 'whose window has not closed.' if plan.outcome.at else 'with no finite outcome.'
            ~ ('' if plan.outcome.if_missing else ' If that means no event, declare `outcome: {if_missing: 0}` (`--if-missing 0`).') %}
        {{ return(uplift.result('outcome_observed', 'warn', 'Left out ' ~ uplift.counted(missing) ~ ' ' ~ cause, missing)) }}
    {% endif %}
    {{ return(uplift.result('outcome_observed', 'pass', "Every unit's outcome is known.", 0)) }}
{% endmacro %}


{% macro window_overlap_check(plan) %}
    {% set units = uplift.count_rows(uplift.overlapping_windows(plan)) %}
    {% set detail = uplift.counted(units, 'assignment') ~ " came before the same unit's last outcome window had closed, so one event"
        ~ ' would count twice. Shorten `window_days`, or space the rounds further apart.' %}
    {{ return(uplift.result('separate_windows', 'fail' if units else 'pass', detail if units else "No unit's outcome windows overlap.", units)) }}
{% endmacro %}


{% macro overlapping_windows(plan) %}
    {%- set window = uplift.outcome_window(plan) %}
    select unit_id, round
    from (
        select
            unit_id,
            round,
            {{ window.start }} < lag({{ window.end }}) over (partition by unit_id order by assigned_at, round) as is_early
        from ({{ uplift.assignments(plan) }}) as units
    ) as windows
    where is_early
{% endmacro %}


{% macro variation_check(plan, arms) %}
    {% set lowest, highest = arms | map(attribute='lowest') | min, arms | map(attribute='highest') | max %}
    {% set observed = arms | sum(attribute='observed') %}
    {% if lowest < highest %}
        {{ return(uplift.result('outcome_varies', 'pass', uplift.counted(observed) ~ ' are analysed, with outcomes from %g to %g.' | format(lowest, highest), observed)) }}
    {% endif %}
    {% if plan.outcome.unit and uplift.count_rows('select 1 as found from ' ~ uplift.input_rows(plan.outcome) ~ ' limit 1')
        and not uplift.shares_ids(plan.assignments, uplift.assignments(plan), plan.outcome) %}
        {{ return(uplift.result('outcome_varies', 'fail', uplift.id_mismatch(plan.assignments, plan.outcome)
            ~ (' If a table links them, declare it in `outcome.id_map`.' if plan.outcome.at else ''), observed)) }}
    {% endif %}
    {{ return(uplift.result('outcome_varies', 'warn', 'Every outcome is %g, so no effect can be seen. Check the outcome, or wait for more data.' | format(lowest), observed)) }}
{% endmacro %}


{# The units are read again only if the largest outcome holds enough of the variance to be extreme. #}
{% macro extreme_outcome_checks(plan, arms) %}
    {% set units, total = arms | sum(attribute='observed'), arms | sum(attribute='total') %}
    {% set largest = [-(arms | map(attribute='lowest') | min), arms | map(attribute='highest') | max] | max %}
    {% set is_large = 10 * largest * largest > arms | sum(attribute='squares') - total * total / units %}
    {% set extremes = uplift.fetch(uplift.extreme_units(plan) ~ ' order by abs(outcome) desc, unit_id, round') if is_large else [] %}
    {% set accounts = [] %}
    {% for unit in extremes[:5] %}
        {% set arm = arms | selectattr('arm', 'eq', unit.arm) | first %}
        {% do accounts.append('Unit ' ~ unit.unit_id ~ (' of round ' ~ unit.round if unit.round else '') ~ ' has the outcome ' ~ '{:,.10g}'.format(unit.outcome | float)
            ~ ', which alone moves the mean of "' ~ unit.arm ~ '" from ' ~ '%.4g to %.4g.' | format(
                (arm.total - unit.outcome) / (arm.observed - 1 or 1), arm.total / arm.observed)) %}
    {% endfor %}
    {{ return([uplift.result('extreme_outcomes', 'warn', accounts | join(' ') ~ ' Models and decisions cap such an outcome, and the average effects'
        ~ ' count it in full. If it is an error, mend it.', extremes | length)] if extremes else []) }}
{% endmacro %}


{% macro extreme_units(plan) %}
    select unit_id, round, arm, outcome
    from ({{ uplift.assignments(plan) }}) as units
    where abs(outcome) > (select cap from ({{ uplift.outcome_cap_query(uplift.assignments(plan)) }}) as caps)
{% endmacro %}


{% macro training_check(plan, arms) %}
    {% set observed = arms | sum(attribute='observed') %}
    {#- The first rows mostly settle it, which spares hashing millions of units for their split. #}
    {% set sizes = uplift.split_sizes(plan, ' limit ' ~ plan.max_small_units) %}
    {% set is_settled = sizes | length == arms | length and sizes[0].training >= plan.min_training_units and sizes | sum(attribute='holdout') %}
    {% set sizes = uplift.split_sizes(plan) if uplift.is_large(plan, observed) and not is_settled else sizes %}
    {% set training, holdout = sizes | sum(attribute='training'), sizes | sum(attribute='holdout') %}
    {% set smallest = (arms | rejectattr('observed') | list + sizes) | first %}
    {% if smallest.get('training', 0) < plan.min_training_units %}
        {{ return(uplift.result('training_units', 'warn', 'No model is trained: "' ~ smallest.arm ~ '" has ' ~ uplift.counted(smallest.get('training', 0), 'training unit')
            ~ ' and each arm needs ' ~ plan.min_training_units ~ '. Collect more units.', training)) }}
    {% endif %}
    {% if holdout and uplift.is_large(plan, observed) %}
        {{ return(uplift.result('training_units', 'pass', uplift.counted(observed) ~ ' have a known outcome. Some train, and the others are held out.', observed)) }}
    {% elif observed <= plan.max_cross_fitted %}
        {{ return(uplift.result('training_units', 'pass', uplift.counted(observed)
            ~ (' with a known outcome, and those that are still watched,' if plan.outcome.is_censored) ~ ' can teach a model and judge it.', observed)) }}
    {% endif %}
    {{ return(uplift.result('training_units', 'pass' if holdout else 'warn', uplift.counted(training) ~ ' train and ' ~ '{:,}'.format(holdout | int)
        ~ ' are held out' ~ ('.' if holdout else ', so no model can be judged yet. Check `split`.'), training)) }}
{% endmacro %}


{# Each arm's units with a known outcome, the fewest to train on first. #}
{% macro split_sizes(plan, limit='') %}
    {% set select %}
        select arm, count(case when split = 'train' then 1 end) as training, count(case when split <> 'train' then 1 end) as holdout
        from ({{ uplift.assignments(plan) }} and outcome is not null{{ limit }}) as units
        group by arm
        order by training, arm
        limit {{ plan.max_arms }}
    {% endset %}
    {{ return(uplift.fetch(select)) }}
{% endmacro %}
