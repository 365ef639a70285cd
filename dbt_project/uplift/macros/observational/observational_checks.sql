{% macro observational_checks(plan) %}
    {% set overlap = uplift.overlap_check(plan) %}
    {% if overlap.status == 'fail' %}
        {{ return([overlap]) }}
    {% endif %}
    {% set arms = uplift.fetch(uplift.step(plan, 'diagnostics') ~ ' order by arm') %}
    {{ return([overlap, uplift.weighted_balance_check(plan)] + ([] if plan.assignments.weight else [uplift.residual_check(arms)])
        + ([uplift.placebo_check(plan, arms)] if plan.placebo else [])) }}
{% endmacro %}


{% macro overlap_check(plan) %}
    {% set is_on_treated = plan.effect_on == 'treated' %}
    {% set tally %}
        select count(*) as units, count(*) filter (where not has_overlap) as left_out
        from ({{ uplift.step(plan, 'overlap') }}) as overlap
        {{ 'where arm <> ' ~ uplift.text(plan.assignments.control) if is_on_treated }}
    {% endset %}
    {% set found, noun = uplift.fetch(tally)[0], 'treated unit' if is_on_treated else 'unit' %}
    {% if not found.units %}
        {{ return(uplift.result('overlap', 'fail', 'Nothing can be adjusted until the control and each treated arm have '
            ~ plan.min_training_units ~ ' units with an outcome.')) }}
    {% endif %}
    {% set detail = 'Left out ' ~ uplift.counted(found.left_out, noun) ~ ' (' ~ uplift.percent(found.left_out, found.units)
        ~ ') whose features all but rule out one of the arms. ' %}
    {% if found.left_out * 2 > found.units %}
        {% set mend = 'Remove any feature that the treatment caused, or narrow the population with `where`'
            ~ ('.' if is_on_treated else ', or ask only for the effect on the treated (`effect_on: treated`, or --effect-on treated).') %}
        {{ return(uplift.result('overlap', 'fail', detail ~ 'That leaves too little overlap. ' ~ mend, found.left_out)) }}
    {% elif found.left_out %}
        {{ return(uplift.result('overlap', 'warn', detail ~ 'The average effect describes the other '
            ~ uplift.counted(found.units - found.left_out, noun) ~ ', who could have got any arm.', found.left_out)) }}
    {% endif %}
    {{ return(uplift.result('overlap', 'pass', 'Every ' ~ noun ~ ' could have got any arm.', 0)) }}
{% endmacro %}


{% macro weighted_balance_check(plan) %}
    {% set rows = uplift.fetch(uplift.step(plan, 'balance') ~ ' where abs(standardised_difference) > 0.1 and p_value < 0.05 order by feature') %}
    {% set names = rows | map(attribute='feature') | unique | list %}
    {{ return(uplift.result('weighted_balance', 'warn' if names else 'pass',
        'After weighting, ' ~ uplift.listed(names) ~ ' still differs between arms, so the result leans on the outcome model.' if names
        else 'After weighting, no feature clearly differs between arms.')) }}
{% endmacro %}


{% macro residual_check(arms) %}
    {% set misfits = [] %}
    {% for row in arms %}
        {% for model in ('treatment', 'outcome') if uplift.is_misfit(row, model) %}
            {% do misfits.append('the ' ~ model ~ ' model of "' ~ row.arm ~ '"') %}
        {% endfor %}
    {% endfor %}
    {{ return(uplift.residual_result('treatment', misfits)) }}
{% endmacro %}


{% macro is_misfit(diagnostics, model) %}
    {% set p_value = diagnostics[model ~ '_residual_p_value'] %}
    {{ return(p_value is not none and p_value < 0.001 and diagnostics[model ~ '_residual_correlation'] | abs > 0.05) }}
{% endmacro %}


{% macro residual_result(treatment, misfits) %}
    {{ return(uplift.result('residuals', 'warn' if misfits else 'pass',
        'Residuals follow the predictions of ' ~ misfits | join(' and ') ~ ', which leaves some confounding in. More units or fewer features help.' if misfits
        else 'Residuals of the ' ~ treatment ~ ' and the outcome show no pattern.')) }}
{% endmacro %}


{% macro placebo_check(plan, arms) %}
    {% set tested = arms | rejectattr('placebo_p_value', 'none') | list %}
    {% if not tested %}
        {{ return(uplift.result('placebo', 'warn', '"' ~ plan.placebo ~ '" does not vary, so it tests nothing. Choose another placebo.')) }}
    {% endif %}
    {% set worst = tested | min(attribute='placebo_p_value') %}
    {% set detail = 'The apparent effect of "' ~ worst.arm ~ '" on "' ~ plan.placebo ~ '", which it cannot have changed, is '
        ~ '%.3g (p = %.2g).' | format(worst.placebo_effect, worst.placebo_p_value) %}
    {% if worst.placebo_p_value * tested | length < 0.001 %}
        {{ return(uplift.result('placebo', 'fail', detail ~ ' The features miss a confounder: add it, or add the placebo to them.')) }}
    {% endif %}
    {{ return(uplift.result('placebo', 'pass', detail)) }}
{% endmacro %}
