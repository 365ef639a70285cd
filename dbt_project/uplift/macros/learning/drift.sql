{# Counts the audience's features and scores into the bins that were stored with the newest models. #}
{% macro drift(plan) %}
    {%- set audience = uplift.step_relation(plan, 'audience') %}
    {%- set columns = uplift.columns_of(audience) %}
    {%- set scores = 'select * from (' ~ uplift.learned_scores(plan) ~ ") as scores where split = 'audience'" %}
    {%- set bins %}
        with bins as (
            select replace(kind, '_bin', '') as kind, case kind when 'score_bin' then model else name end as name, arm, bin, low, high, level, value, units
            from ({{ uplift.model_facts(plan) }}) as facts
            where bin is not null
        ),

        observed as (
            select 'score' as kind, model as name, arm, uplift as number, {{ uplift.literal(none, 'text') }} as level
            from ({{ scores }}) as scores
            {%- if plan.features %}
            union all
            select 'feature', feature, '', {{ uplift.finite('number') }}, level
            from ({{ uplift.feature_values(audience, plan.features, columns) }}) as feature_values
            {%- endif %}
        ),

        placed as (
            select
                observed.kind, observed.name, observed.arm,
                {{ uplift.bin_of('observed') }} as bin
            from observed
            left join bins
                on bins.kind = observed.kind and bins.name = observed.name and bins.arm = observed.arm and {{ uplift.is_in_bin('observed') }}
        ),

        counted as (select kind, name, arm, bin, count(*) as units from placed group by kind, name, arm, bin)

        select
            kind, name, arm, bin, bins.value as training_share, bins.units as training_units,
            coalesce(counted.units, 0) as units
        from bins
        left join counted using (kind, name, arm, bin)
    {%- endset %}
    select kind, name, nullif(arm, '') as arm, units, psi, status, training_missing_share, missing_share, model_version
    from ({{ uplift.drift_query(bins) }}) as drift
    cross join (select max(model_version) as model_version from ({{ uplift.step(plan, 'model') }}) as stored) as binned
    {#- A run that was cut short can leave one model's scores beside another's bins. #}
    where model_version = (select max(scores.model_version) from ({{ scores }}) as scores)
{% endmacro %}


{# Whether the `number` or `level` of the table `observed` lies in a stored row of `bins`. #}
{% macro is_in_bin(observed) -%}
    bins.bin > 1
    and coalesce(bins.level, '') = coalesce({{ observed }}.level, '')
    and ({{ observed }}.level is not null or ({{ observed }}.number is not null and bins.level is null))
    and (bins.low is null or {{ observed }}.number > bins.low)
    and (bins.high is null or {{ observed }}.number <= bins.high)
{%- endmacro %}


{# After a left join on that. Bin 0 holds missing values, and bin 1 those that fit no other. #}
{% macro bin_of(observed) -%}
    coalesce(bins.bin, case when {{ observed }}.number is null and {{ observed }}.level is null then 0 else 1 end)
{%- endmacro %}
