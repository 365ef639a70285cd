-- Does any declared segment respond differently from the rest?
select experiment, arm, segment, level, effect, effect_low, effect_high, p_value_gap_corrected < 0.05 as differs
from uplift_segment_effects
order by experiment, arm, segment, level
