{# Windows that are still open, or differ by unit. #}

{# The column of the log that is NULL for a unit of which nothing is known. #}
{% macro known_column(plan) %}
    {{ return('uplift_duration' if plan.outcome.is_censored else 'outcome') }}
{% endmacro %}


{# Those who were watched to the horizon speak for all who were not, so they must not be few. #}
{% macro horizon_check(plan) %}
    {% set horizon = plan.outcome.horizon or plan.outcome.window_days %}
    {% set tally %}
        select
            arm,
            count(*) - count(uplift_duration) as unwatched,
            count(case when uplift_duration >= {{ horizon }} then 1 end) as reached,
            count(case when uplift_duration < {{ horizon }} and uplift_event = 0 then 1 end) as censored,
            count(outcome) as observed,
            count(case when uplift_event not in (0, 1) then 1 end) as unclear
        from ({{ uplift.assignments(plan) }}) as units
        group by arm
        order by arm
        limit {{ plan.max_arms }}
    {% endset %}
    {% set arms = uplift.fetch(tally) %}
    {% if arms | sum(attribute='unclear') %}
        {{ return(uplift.result('outcome_observed', 'fail', '"' ~ plan.outcome.column ~ '" must be 1 where the event was seen, and 0 where it was not. Recode it.')) }}
    {% endif %}
    {% for arm in arms if not arm.observed or (arm.censored and arm.reached < [plan.least_at_horizon, arm.censored / plan.most_censored_for_each] | max) %}
        {{ return(uplift.result('outcome_observed', 'pending' if plan.outcome.at else 'fail', 'In "' ~ arm.arm ~ '", ' ~ uplift.counted(arm.reached) ~ ' reached the horizon of '
            ~ '%g' | format(horizon) ~ ' and ' ~ '{:,}'.format(arm.censored | int) ~ ' did not, which is too few to say anything of it. '
            ~ ('Wait, or shorten `window_days`.' if plan.outcome.at else 'Choose a shorter `horizon`.'), arm.reached)) }}
    {% endfor %}
    {% set unwatched = arms | sum(attribute='unwatched') %}
    {{ return(uplift.result('outcome_observed', 'warn' if unwatched else 'pass', uplift.counted(arms | sum(attribute='censored')) ~ ' count only for as long as they were watched.'
        ~ (' Left out ' ~ uplift.counted(unwatched) ~ ' that were not watched at all.' if unwatched), unwatched)) }}
{% endmacro %}


{% macro watched_units(plan) %}
    {% set units = uplift.count_rows(uplift.assignments(plan) ~ ' and uplift_duration is not null') %}
    {{ return({'units': units, 'detail': uplift.counted(units) ~ ' are analysed.'}) }}
{% endmacro %}


{# A window that depends on the arm would pass for an effect. #}
{% macro window_length_check(plan) %}
    {% set declared = plan.outcome %}
    {% set days, name = uplift.carried_number(plan, declared.window_column), '"' ~ declared.window_column ~ '"' %}
    {% set odd = uplift.count_rows('select 1 as found from (' ~ uplift.assignments(plan) ~ ') as units where not coalesce('
        ~ days ~ ' > 0 and ' ~ days ~ ' <= ' ~ declared.window_days ~ ', false)') %}
    {% if odd %}
        {{ return(uplift.result('window_lengths', 'fail', name ~ ' is missing, 0 or above `window_days` for ' ~ uplift.counted(odd)
            ~ '. Give every unit, in the control too, the window that its offer would have had.', odd)) }}
    {% endif %}
    {% for row in ([] if plan.observational else uplift.unequal_arms(plan, days)) %}
        {{ return(uplift.result('window_lengths', 'fail', name ~ ' averages %.3g in "%s" and %.3g in the control' | format(row.mean_treated, row.arm, row.mean_control)
            ~ ', and a longer window would pass for an effect. Give units of all arms like windows.')) }}
    {% endfor %}
    {{ return(uplift.result('window_lengths', 'pass', 'The arms have like windows.')) }}
{% endmacro %}
