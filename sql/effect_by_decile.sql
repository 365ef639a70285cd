-- Do the units with the highest scores respond most? Decile 1 has the highest.
select experiment, model, arm, bucket as decile, n_units, mean_score, effect, effect_low, effect_high
from uplift_bucket_effects
where buckets = 10
order by experiment, model, arm, bucket
