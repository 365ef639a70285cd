{# Compares each feature between each arm and the control. #}
{% macro balance(plan) %}
    {% set kinds = uplift.columns_of(uplift.step_relation(plan, 'units')) %}
    {% set draws = 'count(distinct cluster_id)' if uplift.is_clustered(plan) else 'count(*)' %}
    {% set units = uplift.compared_units(plan, 'target_probability') %}
    {% set values %}
        with sampled as {{ uplift.engine().not_materialized }} (
            {#- More than this many units an arm cannot show a difference that is large enough to matter. #}
            select
                units.*,
                {{ uplift.cluster_weight(plan, 'uplift_probability', 'uplift_') }} as uplift_cluster_weight
            from ({{ units }}) as units
            inner join (
                select arm, {{ draws }} as draws from ({{ uplift.logged(plan) }}) as log group by arm
            ) as arms on arms.arm = units.arm
            where case when arms.draws <= 200000 then true else abs({{ uplift.spelt('quick_hash', 'units.cluster_id' if uplift.is_clustered(plan) else 'units.unit_id') }} % 65536) < 65536e0 * 200000 / arms.draws end
                {{- ' and units.' ~ uplift.known_column(plan) ~ ' is not null' if plan.outcome.column }}
        )
        select
            feature,
            level,
            number,
            uplift_arm_set as arm_set,
            arm,
            arm = {{ uplift.text(plan.assignments.control) }} as is_control,
            uplift_probability{{ ' / uplift_sampling_weight' if plan.assignments.weight }} as probability,
            cluster_id,
            uplift_cluster_weight as cluster_weight
        from (
            {{- uplift.feature_values('sampled', plan.columns, kinds, ['arm', 'uplift_arm_set', 'uplift_probability', 'cluster_id', 'uplift_cluster_weight']
                + (['uplift_sampling_weight'] if plan.assignments.weight else [])) }}
        ) as feature_values
    {% endset %}
    {{ uplift.feature_balance_query(values) }}
{% endmacro %}


{% macro balance_columns() %}
    {{ return(uplift.typed(text='feature level arm', double='mean_treated mean_control standardised_difference p_value', boolean='is_imbalanced')) }}
{% endmacro %}


{% macro cluster_weight(plan, probability, prefix) -%}
    {%- set weight = 'units.' ~ prefix ~ 'sampling_weight' if plan.assignments.weight else 1 -%}
    {{ 'sum(' ~ weight ~ ' / units.' ~ probability ~ ') over (partition by units.arm, units.cluster_id, units.' ~ prefix ~ 'arm_set)' if uplift.is_clustered(plan) else uplift.literal(none, 'double') }}
{%- endmacro %}
