{% macro feature_checks(plan) %}
    {% set results = [] %}
    {% if plan.misused_features %}
        {% do results.append(uplift.result('feature_roles', 'fail',
            uplift.listed(plan.misused_features) ~ ' is the id, the arm or the outcome, so it cannot be a feature. Remove it from the features.')) %}
    {% endif %}
    {% for input in plan.inputs %}
        {% if input.unit %}
            {% set is_consent = uplift.is_consent_table(plan, input) %}
            {% set found = [uplift.consent_check(plan, input) if is_consent else uplift.coverage_check(plan, input, loop.index)] %}
            {#- A pilot is drawn while the experiment is pending, so these cannot wait for its outcomes. #}
            {% for result in found + uplift.tied_row_checks(input) + uplift.key_checks(input, input.outputs) %}
                {% do results.append(dict(result, bars_sending=input in uplift.inputs_named_in(plan, plan.economics.eligible))) %}
            {% endfor %}
        {% endif %}
    {% endfor %}
    {{ return(results + ([uplift.balance_check(plan)] if plan.inputs and not plan.observational else [])) }}
{% endmacro %}


{% macro coverage(plan, position) %}
    {% set tally %}
        select count(*) as units, count(*) filter (where uplift_has_input_{{ position }}) as covered
        from ({{ uplift.featured_units(plan) }}) as features
    {% endset %}
    {{ return(uplift.fetch(tally)[0]) }}
{% endmacro %}


{% macro coverage_check(plan, input, position) %}
    {% set found = uplift.coverage(plan, position) %}
    {% set rows = 'a row' if input.static else ('an earlier event' if input.at else 'a row valid at their assignment') %}
    {% set detail = uplift.percent(found.covered, found.units) ~ ' of units have ' ~ rows ~ ' in ' ~ uplift.input_name(input) ~ '.' %}
    {% if found.units and not found.covered %}
        {% set has_ids = uplift.shares_ids(plan.assignments, uplift.assignments(plan), input) %}
        {% set cause = ' Its rows begin after the assignments, or end long before. Use a table whose history reaches them.' if has_ids
            else ' ' ~ uplift.id_mismatch(plan.assignments, input) %}
        {{ return(uplift.result('feature_coverage', 'fail', detail ~ cause, 0)) }}
    {% endif %}
    {{ return(uplift.result('feature_coverage', 'warn' if not input.at and found.covered * 2 < found.units else 'pass', detail, found.covered)) }}
{% endmacro %}


{# Ids that are written another way would hide every opt-out. A short list may just name nobody of ours. #}
{% macro consent_check(plan, input) %}
    {% set table, rows = uplift.input_name(input), uplift.count_rows('select 1 as found from ' ~ uplift.input_rows(input) ~ ' limit 20') %}
    {% set origin = plan.audience or plan.assignments %}
    {% set own = uplift.column(uplift.input_columns(origin), origin.unit) %}
    {#- The audience's `where` may itself leave out all who opted out. #}
    {% set units = 'select ' ~ uplift.unit_id(own) ~ ' as unit_id from ' ~ uplift.input_rows(dict(origin, where=none)) %}
    {% set is_comparable = plan.audience and uplift.shares_ids(plan.audience, units, dict(plan.assignments, where=none)) %}
    {% if not rows or uplift.shares_ids(origin, units, input) or (is_comparable and uplift.shares_ids(plan.assignments, uplift.assignments(plan), input)) %}
        {{ return(uplift.result('feature_coverage', 'pass', table ~ ' says who is eligible, and need not reach back to the experiment.')) }}
    {% endif %}
    {{ return(uplift.result('feature_coverage', 'fail' if rows == 20 else 'warn', uplift.id_mismatch(origin, input), 0)) }}
{% endmacro %}


{# Nothing says which of a unit's differing rows to take, if they have one time or none. #}
{% macro tied_row_checks(input, names=none) %}
    {% if input.at %}
        {{ return([]) }}
    {% endif %}
    {% set times = [input.valid_from, input.loaded_at] | select | list %}
    {% set names = names or (input.outputs | map(attribute='column') | list + input.outputs | map(attribute='until') | select | list) %}
    {% set columns = uplift.input_columns(input) %}
    {% set valid_to = uplift.valid_to(input, columns) %}
    {% set differing %}
        select distinct uplift_id
        from (
            select distinct {{ uplift.quote(input.unit) }} as uplift_id{% for name in (times + names) | unique %}, {{ uplift.quote(name) }}{% endfor %}
            from {{ uplift.input_rows(input) }}
            where true
                {{- ' and ' ~ uplift.quote(input.valid_from) ~ ' is not null' if input.valid_from }}
                {#- A row that ends as it begins never held. #}
                {{- ' and coalesce(' ~ valid_to.sql ~ ' > ' ~ uplift.quote(input.valid_from) ~ ', true)' if valid_to }}
        ) as versions
        where uplift_id is not null
        group by uplift_id{% for name in times | unique %}, {{ uplift.quote(name) }}{% endfor %}
        having count(*) > 1
    {% endset %}
    {% set units = uplift.count_rows(differing) %}
    {% set detail = uplift.input_name(input) ~ ' has differing rows for ' ~ uplift.counted(units) ~ (
        ' at one "' ~ times[0] ~ '". Keep the row that holds, or give them times that tell which came last.' if times
        else '. Give each unit one row, or declare the time of each row.') %}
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
        ~ '. That is beyond chance. Remove a feature that was measured after treatment. If the shares varied with one, name its column in `assignments.strata`'
        ~ ' (`--strata`), or declare the rounds or the probability.')) }}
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
    {% for input in plan.inputs if tally.n and input.unit and not input.at and not uplift.is_consent_table(plan, input)
        and not uplift.shares_ids(plan.audience, units, input) %}
        {% do problems.append(uplift.id_mismatch(plan.audience, input)) %}
    {% endfor %}
    {% if problems %}
        {{ uplift.stop('The audience of ' ~ plan.name ~ ' cannot be scored:', problems) }}
    {% endif %}
{% endmacro %}
