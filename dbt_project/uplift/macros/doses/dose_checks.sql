{# In place of `arm_names`. The checks compare the higher doses with the lower as they would two arms. #}
{% macro dose_halves(declared, dose) %}
    select
        dose as uplift_logged_arm,
        case when is_higher then 'higher doses' else {{ uplift.text(declared.control) }} end as uplift_arm
    from ({{ uplift.dose_halves_query('select ' ~ dose ~ ' as dose from ' ~ uplift.input_rows(declared)) }}) as halves
{% endmacro %}


{% macro dose_range_check(plan) %}
    {% set tally %}
        select min(dose) as lowest, max(dose) as highest, count(distinct arm) as halves
        from ({{ uplift.logged(plan) }}) as log
        where exclusion is null
    {% endset %}
    {% set found = uplift.fetch(tally)[0] %}
    {% if found.halves < 2 %}
        {{ return(uplift.result('dose_varies', 'fail', '"' ~ plan.assignments.dose ~ '" does not vary among the units that count. A response needs at least two doses.')) }}
    {% endif %}
    {{ return(uplift.result('dose_varies', 'pass', 'Doses range from %g to %g.' | format(found.lowest, found.highest))) }}
{% endmacro %}


{# The checks of double machine learning, for a dose that was not randomised. #}
{% macro dose_residual_checks(plan) %}
    {% set found = uplift.fetch(uplift.dose_diagnostics_query(uplift.step(plan, 'dose_residuals')))[0] %}
    {% if found.free_share is none %}
        {{ return([]) }}
    {% endif %}
    {% set detail = 'The features leave ' ~ uplift.percent([found.free_share, 1] | min, 1) ~ " of the dose's variance unexplained, and only that tells of its effect." %}
    {% if found.free_share < 0.05 %}
        {{ return([uplift.result('overlap', 'fail', detail ~ ' That is too little. Remove any feature that the dose caused, or vary the dose at random.')]) }}
    {% endif %}
    {% set results = [uplift.result('overlap', 'warn' if found.free_share < 0.5 else 'pass', detail
        ~ (' Where `supported_share` is low, the average response rests on the model.' if found.free_share < 0.5 else ''))] %}

    {% set misfits = [] %}
    {% for name in ('dose', 'outcome') if uplift.is_misfit(found, name) %}
        {% do misfits.append('the ' ~ name) %}
    {% endfor %}
    {% do results.append(uplift.residual_result('dose', misfits)) %}
    {{ return(results + ([uplift.placebo_check(plan, [dict(found, arm=plan.assignments.dose)])] if plan.placebo else [])) }}
{% endmacro %}
