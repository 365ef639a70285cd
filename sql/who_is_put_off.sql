-- Does the treatment clearly lower the outcome in the fifth with the lowest scores?
select experiment, model, arm, score_threshold, effect, effect_low, effect_high, effect_high < 0 as is_clearly_lower
from uplift_bucket_effects
where buckets = 5 and bucket = 5
order by experiment, model, arm
