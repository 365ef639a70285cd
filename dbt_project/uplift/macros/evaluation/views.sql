{# What the shared views have in common. #}

{# Gives `effects` and `metrics` of all experiments. Their `ranking` is made unique among them. #}
{% macro all_rankings() %}
    {%- for name, part in {'effects': 'ranges', 'metrics': 'metrics'}.items() %}
    {{ name }} as (
        select experiment, experiment || '/' || {{ uplift.as_text('ranking') }} as ranking, {{ uplift.all_but('ranking', uplift.part_columns(part), 'parts') }}
        from ({{ uplift.union_step(part) }}) as parts
    ){{ ',' if loop.first }}
    {%- endfor %}
{% endmacro %}


{# A generated query over `effects` and `metrics`, which gives `columns`, with its rankings named. #}
{% macro rankings_view(query, columns) %}
    with {{ uplift.all_rankings() }}
    select labels.experiment, labels.model, labels.arm, {{ uplift.all_but('ranking', columns, 'results') }}, labels.model_version, labels.built_at
    from ({{ query }}) as results
    inner join (select distinct ranking, experiment, model, arm, model_version, built_at from effects) as labels
        on labels.ranking = results.ranking
{% endmacro %}


{# The metrics as the generated queries read them. #}
{% macro own_metrics() %}
    select ranking, metric, value, se, low, high, p_value from metrics where rival is null
{% endmacro %}


{# The rows of one kind in the experiments' `effects`: the given columns, the effect columns, and `more`. #}
{% macro effects_view(comparison, labels, more=[]) %}
    select experiment, {{ labels }}, {{ (uplift.overall_effects_columns() | reject('eq', 'ranking') | list + more) | join(', ') }}, model_version, built_at
    from ({{ uplift.union_step('effects') }}) as effects
    where comparison = {{ uplift.text(comparison) }}
{% endmacro %}
