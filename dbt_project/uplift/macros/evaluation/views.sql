{# What the shared views have in common. #}

{# Gives `effects` and `metrics` of all experiments. Their `ranking` is made unique among them. #}
{% macro all_rankings() %}
    effects as (
        {%- for plan in uplift.plans('effects') %}
        select {{ uplift.text(plan.name) }} as experiment, {{ uplift.text(plan.name ~ '/') }} || ranking as ranking,
            model, arm, model_version, built_at, {{ uplift.all_but('ranking', uplift.range_effects_columns(), 'effects') }}
        from ({{ uplift.step(plan, 'effects') }}) as effects
        {{ 'union all' if not loop.last }}
        {%- else %}
        select *
        from ({{ uplift.literal_rows([], {'experiment': 'text', 'model': 'text', 'arm': 'text', 'model_version': 'integer', 'built_at': 'timestamp'}) }}) as labels
        cross join ({{ uplift.no_effects_query() }}) as effects
        {%- endfor %}
    ),
    metrics as (
        select {{ "experiment || '/' || ranking" if uplift.plans('effects') else 'ranking' }} as ranking, metric, value, se, low, high, p_value
        from ({{ uplift.all_metrics() }}) as metrics
        {#- A run that was cut short between the two tables leaves the metrics of the model before. #}
        where rival is null and built_at >= (select max(effects.built_at) from effects where effects.experiment = metrics.experiment)
    )
{% endmacro %}


{# A generated query over `effects` and `metrics`, which gives `columns`, with its rankings named. #}
{% macro rankings_view(query, columns) %}
    with {{ uplift.all_rankings() }}
    select labels.experiment, labels.model, labels.arm, {{ uplift.all_but('ranking', columns, 'results') }}, labels.model_version, labels.built_at
    from ({{ query }}) as results
    inner join (select distinct ranking, experiment, model, arm, model_version, built_at from effects) as labels
        on labels.ranking = results.ranking
{% endmacro %}


{% macro all_metrics() %}
    {{ uplift.union_step('metrics', dict(
        {'ranking': 'integer', 'model': 'text', 'arm': 'text', 'rival': 'text', 'metric': 'text'},
        verdict='text', n_units='bigint', n_unscored='bigint', model_version='integer', built_at='timestamp',
        **uplift.doubles(['value', 'se', 'low', 'high', 'p_value'])
    )) }}
{% endmacro %}


{# The rows of one kind in the experiments' `comparisons`: the given columns, the effect columns, and `more`. #}
{% macro comparisons_view(kind, labels, more={}) %}
    {%- set columns = dict(labels, n_treated='bigint', n_control='bigint') %}
    {%- do columns.update(uplift.doubles([
        'mean_treated', 'mean_control', 'effect', 'effect_se', 'effect_low', 'effect_high', 'relative_effect',
        'relative_effect_low', 'relative_effect_high', 'p_value', 'effect_adjusted', 'effect_adjusted_se',
        'effect_adjusted_low', 'effect_adjusted_high', 'p_value_adjusted',
    ])) %}
    {%- set selects = {} %}
    {%- for plan in uplift.plans('comparisons') %}
        {%- set select %}
            select *, against as rival from ({{ uplift.step(plan, 'comparisons') }}) as comparisons
            where comparison = {{ uplift.text(kind) }}
        {%- endset %}
        {%- do selects.update({plan.name: select}) %}
    {%- endfor %}
    {{ uplift.union_experiments(selects, dict(dict(columns, **more), model_version='integer', built_at='timestamp')) }}
{% endmacro %}


{% macro doubles(names) %}
    {{ return({}.fromkeys(names, 'double')) }}
{% endmacro %}
