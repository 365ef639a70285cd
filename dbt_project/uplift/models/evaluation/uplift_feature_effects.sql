select
    bins.experiment, bins.arm, bins.feature, bins.bin, bins.level, bins.bin_low, bins.bin_high, bins.mean_feature, bins.mean_score,
    n_treated, n_control, effect_adjusted, effect_adjusted_se, effect_adjusted_low, effect_adjusted_high, model_version, built_at
from ({{ uplift.union_step('feature_bins') }}) as bins
inner join ({{ uplift.union_step('effects') }}) as effects
    on effects.comparison = 'feature' and effects.experiment = bins.experiment and effects.arm = bins.arm
    and effects.segment = bins.feature and effects.level = {{ uplift.as_text('bins.bin') }}
