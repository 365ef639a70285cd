with ranked as (
    select
        *,
        rank() over (partition by experiment, arm order by value desc nulls last) as place,
        first_value(model) over (partition by experiment, arm order by value desc nulls last, model) as best_model
    from (select * from {{ ref('uplift_metrics') }}) as metrics
    where metric = 'rate_qini'
),

gaps as (
    select * from {{ ref('uplift_model_comparisons') }} where metric = 'rate_qini'
)

select
    ranked.experiment,
    ranked.model,
    ranked.arm,
    ranked.place,
    ranked.value as rate_qini,
    ranked.low as rate_qini_low,
    ranked.high as rate_qini_high,
    ranked.p_value,
    ranked.best_model,
    {%- for rival in ('best', 'response') %}
    {{ rival }}.difference as gap_to_{{ rival }},
    {{ rival }}.low as gap_to_{{ rival }}_low,
    {{ rival }}.high as gap_to_{{ rival }}_high,
    {{ rival }}.verdict as versus_{{ rival }},
    {%- endfor %}
    ranked.n_units,
    ranked.model_version,
    ranked.built_at
from ranked
{%- for rival, name in (('best', 'ranked.best_model'), ('response', "'response'")) %}
left join gaps as {{ rival }}
    on {{ rival }}.experiment = ranked.experiment and {{ rival }}.arm = ranked.arm
    and {{ rival }}.model = ranked.model and {{ rival }}.rival = {{ name }}
{%- endfor %}
