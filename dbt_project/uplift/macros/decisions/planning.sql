{# For `uplift plan`: a sample of the audience, with its features and outcome as they were one window ago.
   A finished outcome has no such past, so there the log's control units serve. #}
{% macro past_outcomes(experiment, most) %}
    {%- set plan = uplift.plans() | selectattr('name', 'eq', experiment) | first %}
    {%- set audience = uplift.audience_rows(plan) %}
    {%- set size = uplift.count_rows(audience) if execute else 0 %}
    {%- if plan.outcome.at %}
    {%- set past = dict(plan, assignments=dict(plan.audience, round=none), outcome=dict(plan.outcome, window_column=none, censored=false), row_columns=[]) %}
    {%- set units %}
        select unit_id, round, {{ uplift.plus_days(uplift.observed_until(plan).sql, -plan.outcome.window_days - 1) }} as assigned_at
            {%- for carried in uplift.carried_columns(past).values() %}, {{ carried }}{% endfor %}
        from ({{ audience }}) as audience
        where {{ uplift.unit_draw('plan:', 'unit_id') }} * {{ size }} < {{ most }}
    {%- endset %}
    {%- set rows = uplift.features_of(past, plan.audience, uplift.with_outcome(past, units), ['units.unit_id', 'units.outcome'], keys=units) %}
    {%- else %}
    {%- set rows = uplift.featured_units(plan) ~ ' and arm = ' ~ uplift.text(plan.assignments.control) ~ ' order by uplift_split_hash limit ' ~ most %}
    {%- endif %}
    select {{ size }} as uplift_audience_units, past.* from ({{ rows }}) as past where outcome is not null
{% endmacro %}
