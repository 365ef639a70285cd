{# Who may be contacted is a fact of now. So a list or a round reads the columns of `eligible` anew, past the time guard. #}

{# The basis and the units of a list, bound by today's `eligible` as well as by the basis's own.
   A round is drawn some time after the run, so it also leaves out those who have since left the audience. #}
{% macro bound_to_eligible(plan, basis, is_drawn=false) %}
    {% set units = uplift.decided_units(plan) %}
    {% set rules = [plan.economics.eligible, basis.economics.eligible] | select | unique | list %}
    {% set condition = '(' ~ (rules or ['true']) | join('\n) and (') ~ '\n)' %}
    {% set inputs = uplift.inputs_named_in(plan, condition if rules else '') %}
    {#- dbt wants to know at parse time of each input that a frozen policy may name. #}
    {% for input in [plan.audience, plan.assignments] + plan.inputs if input and uplift.is_table(input) %}
        {% do uplift.input_relation(input) %}
    {% endfor %}
    {% if not (is_drawn or inputs | selectattr('unit') | list or inputs | selectattr('ages') | list) %}
        {{ return((dict(basis, economics=dict(basis.economics, eligible=condition if rules else none)), units)) }}
    {% endif %}

    {% set origin = plan.audience or plan.assignments %}
    {% set select %}
        select units.*, coalesce(present.may_contact, false) as uplift_may_contact
        from ({{ units.sql }}) as units
        left join ({{ uplift.eligible_now(plan, origin, inputs, condition) }}) as present
            on {{ uplift.same_unit('units.unit_id', units.id_kind, 'present.unit_id', uplift.column(uplift.input_columns(origin), origin.unit).kind) }}
            {{- ' and present.round = units.round' if plan.assignments.round and not plan.audience }}
    {% endset %}
    {#- Units that are described as of an earlier time must not have been ineligible then. #}
    {% set eligible = 'uplift_may_contact' ~ ('' if plan.audience and not plan.audience.as_of else ' and coalesce(' ~ condition ~ ', true)') %}
    {{ return((dict(basis, economics=dict(basis.economics, eligible=eligible)), dict(units, sql=select))) }}
{% endmacro %}


{# The condition must hold now and a day from now: a snapshot is stamped by the warehouse's clock, whose zone can put
   an opt-out of this very run some hours ahead. #}
{% macro eligible_now(plan, origin, inputs, condition) %}
    {%- set reading = dict(plan, inputs=plan.inputs | rejectattr('unit') | list + inputs | selectattr('unit') | list) %}
    {%- set units = uplift.audience_rows(plan) if plan.audience else uplift.first_assignments(plan) %}
    {%- set is_timed = inputs | rejectattr('static') | list or inputs | selectattr('loaded_at') | list or inputs | selectattr('ages') | list %}
    select unit_id, round, bool_and(coalesce({{ condition }}, false)) as may_contact
    from (
        {%- for days in ((0, 1) if is_timed else (0,)) %}
        {{ 'union all' if not loop.first }}
        {{ uplift.features_of(reading, origin, units, ['units.unit_id', 'units.round'], known_until=uplift.plus_days(uplift.now(), days)) }}
        {%- endfor %}
    ) as readings
    group by unit_id, round
{% endmacro %}


{% macro inputs_named_in(plan, condition) %}
    {% set inputs, text = [], (condition or '') | replace('"', '') | replace('`', '') %}
    {% for input in plan.inputs if text %}
        {% for output in input.outputs if input not in inputs %}
            {% set name = modules.re.escape(output.name | replace('"', '') | replace('`', '')) %}
            {% do inputs.extend([input] if modules.re.search('(?i)(?<!\\w)' ~ name ~ '(?!\\w)', text) else []) %}
        {% endfor %}
    {% endfor %}
    {{ return(inputs) }}
{% endmacro %}


{# Such a table may list only a few units, and begin after the experiment. #}
{% macro is_consent_table(plan, input) %}
    {{ return(input.is_attribute and input in uplift.inputs_named_in(plan, plan.economics.eligible)) }}
{% endmacro %}
