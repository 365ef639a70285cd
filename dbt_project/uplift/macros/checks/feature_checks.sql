{% macro feature_checks(plan) %}
    {% set results = [] %}
    {% if plan.misused_features %}
        {% do results.append(uplift.result('feature_roles', 'fail',
            uplift.listed(plan.misused_features) ~ ' is the id, the arm or the outcome, so it cannot be a feature. Remove it from the features.')) %}
    {% endif %}
    {% for input in plan.inputs %}
        {% if input.unit %}
            {% do results.append(uplift.coverage_check(plan, input, loop.index)) %}
        {% endif %}
        {% if input.unit and input.static and not input.loaded_at %}
            {% do results.extend(uplift.static_table_checks(input, input.outputs | map(attribute='column') | list)) %}
        {% endif %}
    {% endfor %}
    {{ return(results + ([uplift.balance_check(plan)] if plan.inputs and not plan.observational else [])) }}
{% endmacro %}


{% macro coverage_check(plan, input, position) %}
    {% set tally %}
        select count(*) as units, count(*) filter (where uplift_has_input_{{ position }}) as covered
        from ({{ uplift.step(plan, 'features') }}) as features
    {% endset %}
    {% set found = uplift.fetch(tally)[0] %}
    {% set rows = 'a row' if input.static else ('an earlier event' if input.at else 'a row valid at their assignment') %}
    {% set detail = uplift.percent(found.covered, found.units) ~ ' of units have ' ~ rows ~ ' in ' ~ uplift.input_name(input) ~ '.' %}
    {% if found.units and not found.covered %}
        {% set has_ids = uplift.shares_ids(plan.assignments, uplift.step(plan, 'assignments'), input) %}
        {% set cause = ' Its rows begin after the assignments, or end long before. Use a table whose history reaches them.' if has_ids
            else ' ' ~ uplift.id_mismatch(plan.assignments, input) %}
        {{ return(uplift.result('feature_coverage', 'fail', detail ~ cause, 0)) }}
    {% endif %}
    {{ return(uplift.result('feature_coverage', 'warn' if not input.at and found.covered * 2 < found.units else 'pass', detail, found.covered)) }}
{% endmacro %}


{# Without a time, nothing says which of a unit's differing rows to take. #}
{% macro static_table_checks(input, names) %}
    {% set differing %}
        select uplift_id
        from (
            select distinct {{ uplift.quote(input.unit) }} as uplift_id{% for name in names | unique %}, {{ uplift.quote(name) }}{% endfor %}
            from {{ uplift.input_rows(input) }}
        ) as versions
        where uplift_id is not null
        group by uplift_id
        having count(*) > 1
    {% endset %}
    {% set units = uplift.count_rows(differing) %}
    {% set detail = uplift.input_name(input) ~ ' has differing rows for ' ~ uplift.counted(units)
        ~ '. Give each unit one row, or declare the time of each row.' %}
    {{ return([uplift.result('one_row_per_unit', 'fail', detail, units)] if units else []) }}
{% endmacro %}


{% macro balance_check(plan) %}
    {% set offenders = uplift.fetch(uplift.step(plan, 'balance') ~ ' where is_imbalanced order by abs(standardised_difference) desc, feature, level, arm limit 500') %}
    {% set names, accounts = [], [] %}
    {% for row in offenders if row.feature not in names %}
        {% do names.append(row.feature) %}
        {% do accounts.append('"' ~ row.feature ~ '"' ~ ('' if row.level is none else ' = ' ~ row.level) ~ ' averages ' ~ '%.4g' | format(row.mean_treated)
            ~ ' in "' ~ row.arm ~ '" and ' ~ '%.4g' | format(row.mean_control) ~ ' in the control') %}
    {% endfor %}
    {% if not names %}
        {{ return(uplift.result('feature_balance', 'pass', 'No feature differs between arms beyond chance.')) }}
    {% endif %}
    {{ return(uplift.result('feature_balance', 'fail', accounts[:10] | join('; ') ~ (' (and more)' if accounts[10:] else '')
        ~ '. That is beyond chance. Remove a feature that was measured after treatment; if the shares varied, declare the strata, rounds or probability.')) }}
{% endmacro %}


{% macro shares_ids(origin, units, input) %}
    {{ return(uplift.count_rows('select 1 as found from (' ~ units ~ ') as units ' ~ uplift.join_on_unit(origin, input, 'other') ~ ' limit 1') > 0) }}
{% endmacro %}


{% macro id_mismatch(origin, input) -%}
    No id in {{ uplift.input_name(input) }}.{{ input.unit }} is among those in {{ uplift.input_name(origin) }}.{{ origin.unit }}. Name columns that hold the same ids, written the same way.
{%- endmacro %}


{% macro guard_audience(plan, units) %}
    {% set tally = uplift.fetch('select count(*) as n, count(distinct unit_id) as units from (' ~ units ~ ') as units')[0] %}
    {% set problems = [uplift.input_name(plan.audience) ~ ' has differing rows for one unit. Give each unit one row.'] if tally.n > tally.units else [] %}
    {% for input in plan.inputs if tally.n and input.unit and not input.at and not uplift.shares_ids(plan.audience, units, input) %}
        {% do problems.append(uplift.id_mismatch(plan.audience, input)) %}
    {% endfor %}
    {% if problems %}
        {{ uplift.stop('The audience of ' ~ plan.name ~ ' cannot be scored:', problems) }}
    {% endif %}
{% endmacro %}
