{# The only wide table: a row for each unit and round of the log, with its design, outcome and features, all unchecked. #}
{% macro units(plan) %}
    {% do uplift.step_relation(plan, 'spec') %}
    {% set id = uplift.column(uplift.input_columns(plan.assignments), plan.assignments.unit) %}
    {% set may_be_distinct = uplift.count_if_distinct and uplift.is_building() and id.kind in ('integer', 'text') and not plan.assignments.round %}
    {% set distinct_rows = uplift.count_if_distinct(id, uplift.input_rows(plan.assignments)) if may_be_distinct else none %}
    {% set logged = 'select * from (' ~ uplift.first_assignments(plan, distinct_rows) ~ ') as log' %}
    {% set is_joined = plan.outcome.unit or plan.outcome.cap or plan.further | selectattr('kind', 'eq', 'other') | list or plan.inputs | selectattr('unit') | list %}
    {% if distinct_rows and distinct_rows > plan.max_copied_units and not is_joined %}
        {% do uplift.as_view() %}
    {% elif is_joined or not distinct_rows %}
        {% set logged = uplift.keep(logged) %}
    {% endif %}

    {% set closed_until = uplift.closed_until(plan, logged) %}
    {% set exclusion %}
        case
            when units.exclusion is not null then units.exclusion
            when not units.is_compared then 'not_compared'
            {{ 'when units.assigned_at > ' ~ uplift.literal(closed_until, 'timestamp') ~ " then 'window_open'" if closed_until }}
        end
    {% endset %}
    {% set columns, derived = [], {'exclusion': exclusion, 'outcome': 'case when ' ~ exclusion ~ ' is null then units.outcome end'} %}
    {% do derived.update(sampling_weight=uplift.sampling_weight(plan, logged)) %}
    {% for name, stored in uplift.unit_columns(plan).items() %}
        {% do columns.append(derived.get(name, 'units.' ~ name) ~ ' as ' ~ stored) %}
    {% endfor %}
    {% set units = [uplift.with_outcome(plan, uplift.with_design(plan, logged), logged)] %}
    {% for further in plan.further if further.source %}
        {% do units.append(uplift.with_outcome(dict(plan, outcome=further.source), units[-1], logged, further.column)) %}
    {% endfor %}
    {{ uplift.features_of(plan, plan.assignments, units[-1], columns, with_coverage=true, keys=logged) }}
{% endmacro %}


{# Scaled up where one is below 1, so that no row stands for less than itself. #}
{% macro sampling_weight(plan, logged) %}
    {% if not plan.assignments.weight %}
        {{ return(uplift.as_double(1)) }}
    {% endif %}
    {% set weight = uplift.carried_number(plan, plan.assignments.weight) %}
    {% set least = uplift.fetch_once('select min(' ~ weight ~ ') as weight from (' ~ logged ~ ') as units where exclusion is null') %}
    {{ return(weight ~ ' / ' ~ uplift.literal([least[0].weight or 1, 1] | min if least else 1, 'double')) }}
{% endmacro %}


{# Large experiments have a holdout, and some of their results rest on samples. #}
{% macro is_large(plan, units) %}
    {{ return(units > plan.max_small_units) }}
{% endmacro %}


{# The table's own columns, and their names in it. Those that the frame lacks have a prefix, as features stand beside them. #}
{% macro unit_columns(plan) %}
    {% set columns = {} %}
    {% for name in ['unit_id', 'round', 'arm', 'assigned_at', 'split', 'fold', 'probability', 'cluster_id', 'outcome'] + (['dose'] if plan.assignments.dose else []) %}
        {% do columns.update({name: name}) %}
    {% endfor %}
    {% for name in ('stratum', 'arm_set', 'split_hash', 'log_rows', 'exclusion') + (('sampling_weight',) if plan.assignments.weight else ()) %}
        {% do columns.update({name: 'uplift_' ~ name}) %}
    {% endfor %}
    {% for name in plan.further | rejectattr('kind', 'eq', 'censored') | map(attribute='column') | list + (['uplift_event', 'uplift_duration'] if plan.outcome.is_censored else []) %}
        {% do columns.update({name: name}) %}
    {% endfor %}
    {% for outcome in uplift.measured_outcomes(plan) if outcome.window_column %}
        {% set carried = uplift.carried_columns(plan)[outcome.window_column | lower] %}
        {% do columns.update({carried: carried}) %}
    {% endfor %}
    {% do columns.update(outcome=plan.further_outcome.column) if plan.further_outcome %}
    {{ return(columns) }}
{% endmacro %}


{# All units without their features, those left out included. #}
{% macro logged(plan) %}
    select {% for name, stored in uplift.unit_columns(plan).items() %}{{ stored }} as {{ name }}{{ ', ' if not loop.last }}{% endfor %}
        {{- '' if plan.assignments.weight else ', ' ~ uplift.as_double(1) ~ ' as sampling_weight' }}
    from {{ uplift.step_relation(plan, 'units') }}
{% endmacro %}


{# Those that count. An outcome that is not known is NULL. #}
{% macro assignments(plan) %}
    select * from ({{ uplift.logged(plan) }}) as log where exclusion is null
{% endmacro %}


{# The same with their features, under the table's own names. #}
{% macro featured_units(plan) %}
    {{ uplift.step(plan, 'units') }} where uplift_exclusion is null
{% endmacro %}
