{#
    A significance calculator for a yes-or-no outcome: one row of effect columns for each row of `counts`, a relation.
    The other arguments name its columns. Counts that cannot be, such as more events than units, give NULL.
#}
{% macro significance(counts, label, n_treated='n_treated', events_treated='events_treated', n_control='n_control', events_control='events_control') %}
    {%- set rows %}
        select
            {{ uplift.quote(label) }} as label
            {%- for side, units, events in (('treated', n_treated, events_treated), ('control', n_control, events_control)) %},
            {{ uplift.as_double(uplift.quote(units)) }} as n_{{ side }},
            case when {{ uplift.quote(events) }} between 0 and {{ uplift.quote(units) }}
                then {{ uplift.as_double(uplift.quote(events)) }} end as events_{{ side }}
            {%- endfor %}
        from {{ counts }}
    {%- endset %}
    {{ uplift.count_effects_query(rows) }}
{% endmacro %}
