{# Whether the arms have the sizes that the design promises. #}
{% macro design_checks(plan) %}
    {% set declared = plan.assignments %}
    {% if plan.observational %}
        {{ return([]) }}
    {% endif %}
    {% set results = [uplift.stratum_overlap_check(plan)] if (declared.is_stratified or declared.round) and not declared.planned_shares else [] %}
    {% if declared.probability %}
        {{ return(results + uplift.logged_probability_checks(plan)) }}
    {% elif declared.planned_shares %}
        {% set cells = uplift.keep(uplift.design_cells(plan, uplift.assignments(plan))) %}
        {% set unplanned = uplift.fetch('select distinct stratum from (' ~ cells ~ ') as cells where planned_share is null order by 1') %}
        {% if unplanned %}
            {% set strata = uplift.listed(unplanned | map(attribute='stratum') | list) %}
            {{ return([uplift.result('known_strata', 'fail', 'No shares are declared for the stratum ' ~ strata ~ '. Add them to `stratum_shares`.')]) }}
        {% endif %}
        {% do results.append(uplift.sample_ratio_check(cells)) %}
    {% elif not declared.dose %}
        {% do results.append(uplift.result('sample_ratio', 'warn', 'The sample ratio went unchecked, since no shares are declared. If an arm has lost units,'
            ~ ' as when only those who opened a mail are kept, the effects are wrong. To check it, declare `assignments.'
            ~ ('probability` (`--probability`).' if declared.period else 'shares` (`--shares`).'))) %}
    {% endif %}
    {{ return(results + ([uplift.steady_shares_check(plan)] if declared.at and declared.period != 'hour' else [])) }}
{% endmacro %}


{# Where the shares changed while the outcome drifted, the drift would pass for an effect. #}
{% macro steady_shares_check(plan) %}
    {% set declared = plan.assignments %}
    {% set cells %}
        select round, stratum, arm, hour, {{ uplift.as_double('sum(draws)') }} as draws
        from (
            select *, {{ uplift.period_name('began_at', 'hour', plan.time_zone) }} as hour
            {%- if declared.cluster %}
            from (
                select round, stratum, arm, min(assigned_at) as began_at, 1 as draws
                from ({{ uplift.assignments(plan) }}) as units
                group by round, stratum, arm, cluster_id
            ) as clusters
            {%- else %}
            from ({{ uplift.tally(plan) }}) as tally
            where exclusion is null
            {%- endif %}
        ) as hours
        group by round, stratum, arm, hour
    {% endset %}
    {% set changes %}
        select *, min(case when is_hourly then 0 else 1 end) over () as holds_daily
        from ({{ uplift.share_changes_query(cells) }}) as changes
        order by is_hourly, z desc, arm = {{ uplift.text(declared.control) }}, arm, period, is_cumulative
        limit 1
    {% endset %}
    {% for found in uplift.fetch(changes) %}
        {% set period = 'day' if found.holds_daily else 'hour' %}
        {% set shares = '"' ~ found.arm ~ '" has ' ~ uplift.percent(found.share, 1) ~ ' of the units ' ~ ('up to ' if found.is_cumulative else 'of ') ~ found.period
            ~ ' and ' ~ uplift.percent(found.other_share, 1) ~ ' of the others' ~ (' of that day' if found.is_hourly else '') %}
        {{ return(uplift.result('steady_shares', 'fail', 'The shares changed over time: ' ~ uplift.place({'round': found.round}) ~ shares
            ~ ', so a drift in the outcome would pass for an effect. If traffic was ramped, declare `assignments: {period: ' ~ period ~ '}`'
            ~ (' in place of the shares' if declared.planned_shares else '') ~ (' (`--period day`)' if period == 'day' else '') ~ '. If the arms are only logged at different moments,'
            ~ ' give every unit the time at which it was randomised.')) }}
    {% endfor %}
    {{ return(uplift.result('steady_shares', 'pass', "The arms' shares held over time.")) }}
{% endmacro %}


{% macro sample_ratio_check(cells) %}
    {% set worst = uplift.fetch('select * from (' ~ uplift.sample_ratio_query(cells) ~ ') as tests order by p_value, round, stratum, arm limit 50') %}
    {% set first, shares = worst[0], [] %}
    {% for row in worst if row.round == first.round and row.stratum == first.stratum %}
        {% do shares.append('"' ~ row.arm ~ '" has ' ~ uplift.percent(row.share, 1) ~ ' (planned ' ~ uplift.percent(row.planned_share, 1) ~ ')') %}
    {% endfor %}
    {% set detail = uplift.place(first) ~ shares | join(', ') ~ '; p = ' ~ '%.2g' | format(first.p_value) ~ '.' %}
    {% if first.is_mismatch %}
        {{ return(uplift.result('sample_ratio', 'fail', 'Sample ratio mismatch: ' ~ detail ~ ' Find the units that an arm lost, or correct the shares.')) }}
    {% endif %}
    {{ return(uplift.result('sample_ratio', 'pass', 'The arms fit the planned shares: ' ~ detail)) }}
{% endmacro %}


{% macro logged_probability_checks(plan) %}
    {% set units = 'select round, arm_set, arm, probability, cluster_id, sampling_weight from (' ~ uplift.assignments(plan) ~ ') as units' %}
    {% for worst in uplift.fetch('select * from (' ~ uplift.probability_fit_query(units) ~ ') as tests order by p_value, round, arm, coverage limit 1') %}
        {% set detail = uplift.place(worst) ~ 'weighted by its probabilities, "' ~ worst.arm ~ '" stands for '
            ~ uplift.percent(worst.coverage, 1) ~ ' of all units; p = ' ~ '%.2g' | format(worst.p_value) ~ '.' %}
        {% set mend = ' "' ~ plan.assignments.probability ~ '" must be the probability of the arm that the unit received, for control units too.'
            ~ ' If an arm was on offer only on some days or in some places, declare `assignments.period` or `assignments.strata`.' %}
        {{ return([uplift.result('sample_ratio', 'fail', 'Sample ratio mismatch: ' ~ detail ~ mend) if worst.is_mismatch
            else uplift.result('sample_ratio', 'pass', 'The arms fit the logged probabilities: ' ~ detail)]) }}
    {% endfor %}
    {{ return([]) }}
{% endmacro %}


{# Says where an arm was absent, and what follows from that. #}
{% macro stratum_overlap_check(plan) %}
    {% set lacking %}
        with cells as (
            select round, stratum, arm, arm_set, sum(units) as units, sum(case when exclusion is null then 0 else units end) as left_out
            from ({{ uplift.tally(plan) }}) as tally
            where exclusion is null or exclusion = 'not_compared'
            group by round, stratum, arm, arm_set
        ),
        groups as (
            select round, stratum, sum(left_out) as left_out
            from cells
            group by round, stratum, arm_set
            having {{ 'arm_set <> (select sum(' ~ uplift.unit_hash('', 'arm') ~ ') from (select distinct arm from cells) as arms)'
                if uplift.has_arm_sets(plan) else 'count(*) < 2' }}
        )
        select
            round,
            stratum,
            count(*) over () as places,
            sum(left_out) over () as left_out,
            (select sum(units) from cells) as everyone
        from groups
        order by groups.left_out desc, round, stratum
        limit 1
    {% endset %}
    {% for found in uplift.fetch(lacking) %}
        {% set absence = 'An arm is absent ' ~ uplift.place(found) ~ ('and in ' ~ (found.places - 1) ~ ' more, ' if found.places > 1 else '') %}
        {% if plan.assignments.dose %}
            {{ return(uplift.result('arms_in_every_stratum', 'fail', absence ~ 'so doses cannot be compared there. Leave these out with `where`.')) }}
        {% endif %}
        {% set is_most = found.left_out * (2 if plan.assignments.strata else 1) >= found.everyone %}
        {{ return(uplift.result(
            'arms_in_every_stratum', 'fail' if is_most else 'warn',
            absence ~ 'so each arm is compared only with controls that could have got it.'
                ~ (' Left out ' ~ uplift.counted(found.left_out) ~ ' where no arm meets the control.' if found.left_out else '')
                ~ (' That is most of them. If whole groups were randomised, declare their column as `cluster`. If some periods had one arm, waive this check.' if is_most else ''),
            found.left_out,
        )) }}
    {% endfor %}
    {{ return(uplift.result('arms_in_every_stratum', 'pass', 'Every stratum and round offered every arm.', 0)) }}
{% endmacro %}


{% macro place(row) -%}
    {{ 'in round ' ~ row.round ~ ', ' if row.round }}{{ 'in stratum "' ~ row.stratum ~ '", ' if row.stratum }}
{%- endmacro %}
