-- Did each treatment change the outcome?
select
    experiment,
    arm,
    mean_control,
    mean_treated,
    effect,
    effect_low,
    effect_high,
    case when effect_low > 0 then 'raised it' when effect_high < 0 then 'lowered it' else 'cannot tell' end as reading
from uplift_average_effects
order by experiment, arm
