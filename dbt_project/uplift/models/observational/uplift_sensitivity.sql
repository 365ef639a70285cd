{% set nearest_end = 'greatest(effects.effect_low, -effects.effect_high, 0)' %}

select
    diagnostics.*,
    effects.effect,
    {{ uplift.robustness_value_formula('effects.effect', 'diagnostics.bias_scale') }} as robustness_value,
    {{ uplift.robustness_value_formula(nearest_end, 'diagnostics.bias_scale') }} as robustness_value_interval
from ({{ uplift.union_step('diagnostics') }}) as diagnostics
inner join (select * from {{ ref('uplift_average_effects') }}) as effects
    on effects.experiment = diagnostics.experiment and effects.arm = diagnostics.arm
