version: 2

models:
  - name: uplift_average_effects
    description: "One row per experiment and treated arm, from all units."
    data_tests:
      - uplift.has_grain: {arguments: {columns: [experiment, arm]}}
    columns:
      - &experiment {name: experiment, description: The experiment's name.}
      - &arm {name: arm, description: The treated arm that is compared with the control.}
      - &n_treated {name: n_treated, description: Units in the treated arm. A cut through tied scores takes a fraction of each.}
      - &n_control {name: n_control, description: Units in the control arm.}
      - &mean_treated {name: mean_treated, description: The design-weighted mean outcome of the treated.}
      - &mean_control {name: mean_control, description: That of the controls.}
      - &effect {name: effect, description: The difference of the two means.}
      - &effect_se {name: effect_se, description: "Its standard error, cluster-robust where units are clustered."}
      - &effect_low {name: effect_low, description: The lower end of its 95% interval.}
      - &effect_high {name: effect_high, description: The upper end of its 95% interval.}
      - &relative_effect {name: relative_effect, description: The effect over the size of the control's mean.}
      - &relative_effect_low {name: relative_effect_low, description: The lower end of its 95% interval.}
      - &relative_effect_high {name: relative_effect_high, description: The upper end of its 95% interval.}
      - &p_value {name: p_value, description: The two-sided p-value against zero.}
      - &effect_adjusted {name: effect_adjusted, description: "The effect with less noise, from predicted outcomes; without predictions, the same as `effect`."}
      - &effect_adjusted_se {name: effect_adjusted_se, description: Its standard error.}
      - &effect_adjusted_low {name: effect_adjusted_low, description: The lower end of its 95% interval.}
      - &effect_adjusted_high {name: effect_adjusted_high, description: The upper end of its 95% interval.}
      - &p_value_adjusted {name: p_value_adjusted, description: "The two-sided p-value of `effect_adjusted`."}
      - &model_version {name: model_version, description: The stored model behind the numbers; NULL where none is.}
      - &built_at {name: built_at, description: "When the run began, in UTC."}

  - name: uplift_bucket_effects
    description: "One row per experiment, model, treated arm, number of buckets and bucket. Trained models are judged by scores made without the unit."
    data_tests:
      - uplift.has_grain: {arguments: {columns: [experiment, model, arm, buckets, bucket]}}
    columns:
      - *experiment
      - &model {name: model, description: "The learner's name, or that of a brought score's column."}
      - *arm
      - {name: buckets, description: "How many equal buckets the ranking is cut into: 2, 4, 5, 10 or 20. Filter on one."}
      - {name: bucket, description: 1 has the highest scores.}
      - {name: mean_score, description: The predicted effect.}
      - &score_threshold {name: score_threshold, description: The lowest score among these units.}
      - &n_units {name: n_units, description: Units of all arms.}
      - *n_treated
      - *n_control
      - *mean_treated
      - *mean_control
      - *effect
      - *effect_se
      - *effect_low
      - *effect_high
      - *relative_effect
      - *relative_effect_low
      - *relative_effect_high
      - *p_value
      - *effect_adjusted
      - *effect_adjusted_se
      - *effect_adjusted_low
      - *effect_adjusted_high
      - *p_value_adjusted
      - &balance {name: balance, description: The treated arm's share of the two arms' units.}
      - &balance_low {name: balance_low, description: The lower end of its 95% interval.}
      - &balance_high {name: balance_high, description: The upper end of its 95% interval.}
      - *model_version
      - *built_at

  - name: uplift_gain_curve
    description: "One row per experiment, model, treated arm and share from 0 to 1. NULL where the top share lacks an arm."
    data_tests:
      - uplift.has_grain: {arguments: {columns: [experiment, model, arm, share]}}
    columns:
      - *experiment
      - *model
      - *arm
      - {name: share, description: "The share of units, taken from the top of the ranking."}
      - *score_threshold
      - *n_units
      - *n_treated
      - *n_control
      - {name: lift, description: The effect per unit in the top share.}
      - {name: lift_low, description: The lower end of its 95% interval.}
      - {name: lift_high, description: The upper end of its 95% interval.}
      - {name: gain, description: "`lift` times its units: the outcome gained by treating them all."}
      - {name: gain_low, description: The lower end of its 95% interval.}
      - {name: gain_high, description: The upper end of its 95% interval.}
      - {name: qini, description: "`lift` times its treated units."}
      - {name: qini_low, description: The lower end of its 95% interval.}
      - {name: qini_high, description: The upper end of its 95% interval.}
      - {name: lift_adjusted, description: "`lift` with less noise."}
      - {name: lift_adjusted_low, description: The lower end of its 95% interval.}
      - {name: lift_adjusted_high, description: The upper end of its 95% interval.}
      - {name: gain_adjusted, description: "`gain` with less noise."}
      - {name: gain_adjusted_low, description: The lower end of its 95% interval.}
      - {name: gain_adjusted_high, description: The upper end of its 95% interval.}
      - {name: qini_adjusted, description: "`qini` with less noise."}
      - {name: qini_adjusted_low, description: The lower end of its 95% interval.}
      - {name: qini_adjusted_high, description: The upper end of its 95% interval.}
      - {name: gain_per_unit, description: "`gain` over the number of all units."}
      - {name: gain_per_unit_low, description: The lower end of its 95% interval.}
      - {name: gain_per_unit_high, description: The upper end of its 95% interval.}
      - {name: aqini, description: "The adjusted Qini: `qini` over the size of the treated arm."}
      - {name: aqini_low, description: The lower end of its 95% interval.}
      - {name: aqini_high, description: The upper end of its 95% interval.}
      - {name: fixed_ratio_qini, description: "The top share's outcomes over each arm's whole size, treated less control."}
      - {name: fixed_ratio_qini_low, description: The lower end of its 95% interval.}
      - {name: fixed_ratio_qini_high, description: The upper end of its 95% interval.}
      - {name: gain_per_1000, description: "The gain per 1,000 units treated."}
      - {name: gain_per_1000_low, description: The lower end of its 95% interval.}
      - {name: gain_per_1000_high, description: The upper end of its 95% interval.}
      - {name: toc, description: The top share's doubly robust effect less that of all units.}
      - {name: toc_low, description: The lower end of its 95% interval.}
      - {name: toc_high, description: The upper end of its 95% interval.}
      - *balance
      - *balance_low
      - *balance_high
      - {name: random_gain, description: "`gain` of a random ranking."}
      - {name: random_qini, description: "`qini` of a random ranking."}
      - {name: random_per_unit, description: "`gain_per_unit` of a random ranking."}
      - {name: ceiling_theoretical, description: "The highest `gain_per_unit` that hindsight could reach; yes-or-no outcomes only."}
      - {name: ceiling_practical, description: The highest that a score blind to the arm could reach.}
      - {name: ceiling_no_sleeping_dogs, description: The highest if treatment harms nobody.}
      - *model_version
      - *built_at

  - name: uplift_metrics
    description: "One row per experiment, model, treated arm and metric."
    data_tests:
      - uplift.has_grain: {arguments: {columns: [experiment, model, arm, metric]}}
    columns:
      - *experiment
      - *model
      - *arm
      - &metric {name: metric, description: The metric's name; docs/evaluation.md defines each.}
      - &value {name: value, description: The estimate.}
      - &se {name: se, description: Its standard error.}
      - &low {name: low, description: The lower end of its 95% interval.}
      - &high {name: high, description: The upper end.}
      - *p_value
      - {name: n_units, description: The units that the model was judged on.}
      - {name: n_unscored, description: Units left out for a missing score.}
      - *model_version
      - *built_at

  - name: uplift_model_comparisons
    description: "One row per experiment, model, treated arm, rival model and metric, with errors paired on the units."
    data_tests:
      - uplift.has_grain: {arguments: {columns: [experiment, model, arm, rival, metric]}}
    columns:
      - *experiment
      - *model
      - *arm
      - {name: rival, description: The other model.}
      - *metric
      - {name: difference, description: The model's value less the rival's.}
      - *se
      - *low
      - *high
      - *p_value
      - {name: verdict, description: "`better`, `worse` or `unclear`, by the interval."}
      - *model_version
      - *built_at

  - name: uplift_leaderboard
    description: "One row per experiment, model and treated arm, ranked by `rate_qini`."
    data_tests:
      - uplift.has_grain: {arguments: {columns: [experiment, model, arm]}}
    columns:
      - *experiment
      - *model
      - *arm
      - {name: place, description: "1 has the highest `rate_qini`."}
      - {name: rate_qini, description: "The area under the doubly robust Qini curve, in outcome units."}
      - {name: rate_qini_low, description: The lower end of its 95% interval.}
      - {name: rate_qini_high, description: The upper end of its 95% interval.}
      - *p_value
      - {name: best_model, description: The model in first place.}
      - {name: gap_to_best, description: "`rate_qini` less the best model's; NULL for that model."}
      - {name: gap_to_best_low, description: The lower end of its 95% interval.}
      - {name: gap_to_best_high, description: The upper end of its 95% interval.}
      - {name: versus_best, description: "`worse` where that gap is real, otherwise `unclear`."}
      - {name: gap_to_response, description: "`rate_qini` less that of the `response` baseline."}
      - {name: gap_to_response_low, description: The lower end of its 95% interval.}
      - {name: gap_to_response_high, description: The upper end of its 95% interval.}
      - {name: versus_response, description: "`better`, `worse` or `unclear`."}
      - *n_units
      - *model_version
      - *built_at

  - name: uplift_blp
    description: "One row per experiment, model, treated arm and term of the best linear predictor of the effect from the score."
    data_tests:
      - uplift.has_grain: {arguments: {columns: [experiment, model, arm, term]}}
    columns:
      - *experiment
      - *model
      - *arm
      - {name: term, description: "`average_effect`, or `heterogeneity`: the slope, which is above 0 where the variation is real."}
      - *value
      - *se
      - *low
      - *high
      - *p_value
      - {name: if_calibrated, description: The value that a calibrated score would give.}
      - {name: p_value_calibrated, description: The two-sided p-value against that value.}
      - *model_version
      - *built_at

  - name: uplift_gates
    description: "One row per experiment, model, treated arm and group sorted by score."
    data_tests:
      - uplift.has_grain: {arguments: {columns: [experiment, model, arm, sorted_group]}}
    columns:
      - *experiment
      - *model
      - *arm
      - {name: sorted_group, description: "A fifth from `1` (highest scores) to `5`, or `top_less_bottom`."}
      - *value
      - *se
      - *low
      - *high
      - *p_value
      - *model_version
      - *built_at

  - name: uplift_clan
    description: "One row per experiment, model, treated arm, feature and category, comparing the top and bottom fifths of the ranking."
    data_tests:
      - uplift.has_grain: {arguments: {columns: [experiment, model, arm, feature, level]}}
    columns:
      - *experiment
      - *model
      - *arm
      - {name: feature, description: The feature's name.}
      - {name: level, description: The category whose share is compared; NULL for a number.}
      - {name: mean_most_affected, description: The mean in the top fifth.}
      - {name: mean_least_affected, description: The mean in the bottom fifth.}
      - {name: difference, description: The first less the second.}
      - *se
      - *low
      - *high
      - *p_value
      - &p_value_corrected {name: p_value_corrected, description: The p-value after Holm's correction for the other rows' tests.}
      - *model_version
      - *built_at

  - name: uplift_repeated_splits
    description: "One row per experiment, treated arm and estimate of `uplift_blp` or `uplift_gates`, as medians over repeated splits."
    data_tests:
      - uplift.has_grain: {arguments: {columns: [experiment, arm, analysis, term]}}
    columns:
      - *experiment
      - *model
      - *arm
      - {name: analysis, description: "`blp` or `gates`."}
      - {name: term, description: The term or the sorted group.}
      - {name: splits, description: The splits that gave an estimate.}
      - *value
      - *se
      - *low
      - *high
      - {name: lowest, description: The lowest estimate of any split.}
      - {name: highest, description: The highest.}
      - *p_value
      - {name: p_value_conservative, description: "Twice the p-value, which holds however the splits vary."}
      - *built_at

  - name: uplift_segment_effects
    description: "One row per experiment, treated arm, declared segment and level, from all units."
    data_tests:
      - uplift.has_grain: {arguments: {columns: [experiment, arm, segment, level]}}
    columns:
      - *experiment
      - *arm
      - {name: segment, description: The segmenting column's name.}
      - {name: level, description: "The value of the column; rare ones are `(other)`."}
      - *n_treated
      - *n_control
      - *mean_treated
      - *mean_control
      - *effect
      - *effect_se
      - *effect_low
      - *effect_high
      - *relative_effect
      - *relative_effect_low
      - *relative_effect_high
      - *p_value
      - *effect_adjusted
      - *effect_adjusted_se
      - *effect_adjusted_low
      - *effect_adjusted_high
      - *p_value_adjusted
      - *p_value_corrected
      - {name: gap_to_rest, description: "`effect_adjusted` less that of the other levels together."}
      - {name: gap_to_rest_low, description: The lower end of its 95% interval.}
      - {name: gap_to_rest_high, description: The upper end of its 95% interval.}
      - {name: p_value_gap, description: The two-sided p-value of that gap.}
      - {name: p_value_gap_corrected, description: The same after Holm's correction.}
      - *model_version
      - *built_at

  - name: uplift_feature_effects
    description: "One row per experiment, treated arm, leading feature of the deciding model and bin, from scores made without the unit."
    data_tests:
      - uplift.has_grain: {arguments: {columns: [experiment, arm, feature, bin]}}
    columns:
      - *experiment
      - *arm
      - {name: feature, description: The feature's name.}
      - {name: bin, description: "0 for missing values, 1 for rare levels, then ranges in rising order or levels from the commonest."}
      - {name: level, description: "A category's level, `(other)` or `(missing)`; NULL for a range."}
      - {name: bin_low, description: A range's values lie above this; NULL for the first.}
      - {name: bin_high, description: They reach up to this; NULL for the last.}
      - {name: mean_feature, description: The mean of a range's values.}
      - {name: mean_score, description: The predicted effect.}
      - *n_treated
      - *n_control
      - *effect_adjusted
      - *effect_adjusted_se
      - *effect_adjusted_low
      - *effect_adjusted_high
      - *model_version
      - *built_at

  - name: uplift_arm_comparisons
    description: One row per experiment and pair of treated arms. The rival takes the control's place in the effect columns.
    data_tests:
      - uplift.has_grain: {arguments: {columns: [experiment, arm, rival]}}
    columns:
      - *experiment
      - {name: arm, description: A treated arm.}
      - {name: rival, description: The treated arm that it is compared with.}
      - *n_treated
      - *n_control
      - *mean_treated
      - *mean_control
      - *effect
      - *effect_se
      - *effect_low
      - *effect_high
      - *relative_effect
      - *relative_effect_low
      - *relative_effect_high
      - *p_value
      - *effect_adjusted
      - *effect_adjusted_se
      - *effect_adjusted_low
      - *effect_adjusted_high
      - *p_value_adjusted
      - *p_value_corrected
      - {name: verdict, description: "Whether the arm's outcome is `higher` or `lower` than the rival's, or `unclear`."}
      - *model_version
      - *built_at
