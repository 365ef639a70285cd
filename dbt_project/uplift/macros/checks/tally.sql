{# The one pass over the units that the checks share: sums by design cell, exclusion and hour of assignment. #}
{% macro tally(plan) %}
    {% set cell = 'round, stratum, arm_set, arm, exclusion' %}
    {% set select %}
        select
            {{ cell }},
            min(assigned_at) as began_at,
            max(case when outcome is not null then assigned_at end) as last_observed_at,
            count(*) as units,
            {{ uplift.effective_units(plan, 'sampling_weight', uplift.assignments(plan)) }} as draws,
            sum(log_rows) as log_rows,
            count(outcome) as observed,
            count(nullif(outcome, 0)) as responses,
            min(outcome) as lowest,
            max(outcome) as highest,
            sum(outcome) as total,
            sum(outcome * outcome) as squares
        from ({{ uplift.logged(plan) }}) as log
        group by {{ cell }}{{ ", date_trunc('hour', assigned_at)" if plan.assignments.at }}
    {% endset %}
    {% set known = model.uplift_step.setdefault('tallies', {}) %}
    {% if select not in known %}
        {% do known.update({select: uplift.keep(select)}) %}
    {% endif %}
    {{ return(known[select]) }}
{% endmacro %}


{# The units that count, by the day or the hour of their assignment. #}
{% macro cohorts(plan, period) %}
    select
        period,
        {{ uplift.as_double('sum(units)') }} as units,
        {{ uplift.as_double('sum(observed)') }} as observed,
        {{ uplift.as_double('sum(responses)') }} as responses
    from (
        select *, {{ uplift.period_name('began_at', period, plan.time_zone) }} as period
        from ({{ uplift.tally(plan) }}) as tally
        where exclusion is null
    ) as tally
    group by period
{% endmacro %}


{# A part of the checks, which spares the report a pass over the units. Between 0 and 1, only the ends equal their squares. #}
{% macro outcome_type(plan) %}
    select min(lowest) >= 0 and max(highest) <= 1 and sum(squares) = sum(total) as is_yes_or_no
    from ({{ uplift.tally(plan) }}) as tally
    where exclusion is null
{% endmacro %}


{% macro outcome_type_columns() %}
    {{ return(uplift.typed(boolean='is_yes_or_no')) }}
{% endmacro %}
