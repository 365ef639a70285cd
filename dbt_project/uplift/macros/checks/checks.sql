{# Runs every check. It never fails itself, so that a dashboard sees what stops the frame. #}
{% macro checks(plan) %}
    {% for name in ('units', 'survival', 'overlap', 'dose_residuals', 'audience') if name in plan.steps %}
        {% do uplift.step_relation(plan, name) %}
    {% endfor %}
    {% do uplift.step_relation(plan, 'spec') %}
    {#- dbt wants to know at parse time of each input that the checks will read. #}
    {% set outcomes = uplift.measured_outcomes(plan) %}
    {% for input in [plan.assignments, plan.observed_until, plan.audience] + plan.inputs + outcomes + outcomes | map(attribute='id_map') | list
        if input is mapping and uplift.is_table(input) %}
        {% do uplift.input_relation(input) %}
    {% endfor %}

    {% do uplift.add_part('fingerprint', uplift.fingerprint(plan)) if 'fingerprint' in plan.parts %}
    {% do uplift.add_part('balance', uplift.reused(plan, 'known_balance') or uplift.balance(plan)) if 'balance' in plan.parts %}
    {% do uplift.add_part('outcome_type', uplift.outcome_type(plan)) %}
    {% do uplift.add_part('diagnostics', uplift.diagnostics(plan)) if 'diagnostics' in plan.parts %}

    {% set results = [] %}
    {% if uplift.is_building() %}
        {% set found = uplift.assignment_checks(plan) + uplift.feature_checks(plan) + uplift.outcome_checks(plan) + uplift.further_checks(plan) %}
        {% do found.extend(uplift.counted_rows_checks(plan) if plan.assignments.weight else []) %}
        {% do found.extend(uplift.observational_checks(plan) if 'overlap' in plan.steps else []) %}
        {% do found.extend(uplift.dose_residual_checks(plan) if 'dose_residuals' in plan.steps else []) %}
        {% do found.extend(uplift.audience_checks(plan) if plan.audience else []) %}
        {% set is_pending = 'pending' in found | map(attribute='status') %}
        {% for result in found %}
            {% if result.status == 'fail' and result.check_name in plan.waive %}
                {% do result.update(status='warn', detail='Waived (' ~ plan.waive[result.check_name] ~ '). ' ~ result.detail) %}
            {% elif result.status == 'fail' and is_pending and result.check_name != 'observed_until' and not result.bars_sending %}
                {% do result.update(status='warn', detail='This will stop the run once outcomes are in. ' ~ result.detail) %}
            {% endif %}
            {% do results.append(result) %}
        {% endfor %}
    {% endif %}
    {% set rows = uplift.literal_rows(results, {'check_name': 'text', 'status': 'text', 'detail': 'text', 'units': 'bigint'}) %}
    {% do uplift.add_part('checks', 'select *, ' ~ uplift.built_at() ~ ' as built_at from (' ~ rows ~ ') as results') %}
    {{ uplift.all_parts() }}
{% endmacro %}


{% macro checks_columns() %}
    {{ return(uplift.typed(text='check_name status detail', bigint='units', timestamp='built_at')) }}
{% endmacro %}


{% macro require_passed_checks(plan) %}
    {% set select = uplift.step(plan, 'checks') %}
    {% set checks, causes = uplift.fetch(select) if uplift.is_building() else none, [] %}
    {% for failure in checks or [] if failure.status == 'fail' %}
        {% do causes.append(failure.check_name ~ ': ' ~ failure.detail) %}
    {% endfor %}
    {% if causes %}
        {{ uplift.stop(plan.name ~ ' was stopped by its checks (see uplift_checks and uplift_offenders):', causes) }}
    {% elif checks == [] %}
        {{ uplift.stop('The last run of ' ~ plan.name ~ ' did not reach its checks. Select +' ~ this.identifier ~ ', or run `uplift build`.') }}
    {% endif %}
{% endmacro %}


{# `units` is the number that the check is about: those in the log, those left out, those that offend. #}
{% macro result(check_name, status, detail, units=none) %}
    {{ return({'check_name': check_name, 'status': status, 'detail': detail, 'units': none if units is none else units | int}) }}
{% endmacro %}


{% macro counted(number, noun='unit') -%}
    {{ '{:,}'.format(number | int) }} {{ noun }}{{ 's' if number != 1 }}
{%- endmacro %}


{% macro percent(part, whole) -%}
    {{ '%.3g' | format(100 * (part | float) / (whole | float or 1)) }}%
{%- endmacro %}


{% macro listed(names, most=10) -%}
    "{{ names[:most] | join('", "') }}"{{ ' and ' ~ (names | length - most) ~ ' more' if names | length > most }}
{%- endmacro %}


{% macro count_rows(select) %}
    {{ return(uplift.fetch('select count(*) as n from (' ~ select ~ ') as counted')[0].n | int) }}
{% endmacro %}
