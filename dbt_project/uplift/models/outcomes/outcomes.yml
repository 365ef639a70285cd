version: 2

models:
  - name: uplift_outcome_effects
    description: "One row per experiment, outcome and treated arm: the outcome itself, the others, ratios, and uncapped amounts."
    data_tests:
      - uplift.has_grain: {arguments: {columns: [experiment, outcome, arm]}}
    columns:
      - &experiment {name: experiment, description: "The experiment's name."}
      - &outcome {name: outcome, description: "The outcome's name."}
      - &label {name: label, description: "What the report calls it."}
      - &arm {name: arm, description: "The treated arm that is compared with the control."}
      - &n_treated {name: n_treated, description: "Units in the treated arm. A cut through tied scores takes a fraction of each."}
      - &n_control {name: n_control, description: "Units in the control arm."}
      - &mean_treated {name: mean_treated, description: "The design-weighted mean outcome of the treated."}
      - &mean_control {name: mean_control, description: "That of the controls."}
      - &effect {name: effect, description: "The difference of the two means."}
      - &effect_se {name: effect_se, description: "Its standard error, cluster-robust where units are clustered."}
      - &effect_low {name: effect_low, description: "The lower end of its 95% interval."}
      - &effect_high {name: effect_high, description: "The upper end of its 95% interval."}
      - &relative_effect {name: relative_effect, description: "The effect over the size of the control's mean."}
      - &relative_effect_low {name: relative_effect_low, description: "The lower end of its 95% interval."}
      - &relative_effect_high {name: relative_effect_high, description: "The upper end of its 95% interval."}
      - &p_value {name: p_value, description: "The two-sided p-value against zero."}
      - &effect_adjusted {name: effect_adjusted, description: "The effect with less noise, from predicted outcomes; without predictions, the same as `effect`."}
      - &effect_adjusted_se {name: effect_adjusted_se, description: "Its standard error."}
      - &effect_adjusted_low {name: effect_adjusted_low, description: "The lower end of its 95% interval."}
      - &effect_adjusted_high {name: effect_adjusted_high, description: "The upper end of its 95% interval."}
      - &p_value_adjusted {name: p_value_adjusted, description: "The two-sided p-value of `effect_adjusted`."}
      - &model_version {name: model_version, description: "The stored model behind the numbers; NULL where none is."}
      - &built_at {name: built_at, description: "When the run began, in UTC."}

  - name: uplift_outcome_buckets
    description: "One row per experiment, outcome, treated arm and tenth of the deciding score: the effect there."
    columns:
      - *experiment
      - *outcome
      - *label
      - *arm
      - {name: bucket, description: "1 for the highest scores, to 10."}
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
      - *model_version
      - *built_at

  - name: uplift_received_effects
    description: "One row per experiment, treated arm and bucket: the effect on those whom the treatment reaches, with the assignment as the instrument."
    columns:
      - *experiment
      - *arm
      - {name: bucket, description: "NULL for all units, or a tenth of the deciding score, 1 for the highest."}
      - *n_treated
      - *n_control
      - {name: mean_treated, description: "The mean outcome of those whom the arm reaches."}
      - {name: mean_control, description: "What it would have been without the treatment."}
      - {name: share_reached, description: "The arm's effect on being reached."}
      - *relative_effect
      - {name: effect, description: "The effect of sending, over `share_reached`."}
      - *effect_se
      - {name: effect_low, description: "The lower end of its 95% interval. Both ends are NULL where too few are reached to bound it."}
      - *effect_high
      - *p_value
      - *effect_adjusted
      - *effect_adjusted_se
      - *effect_adjusted_low
      - *effect_adjusted_high
      - *p_value_adjusted
      - *model_version
      - *built_at

  - name: uplift_policy_outcomes
    description: "One row per experiment, policy and other outcome: the change in its total in one round, against treating nobody."
    columns:
      - *experiment
      - {name: policy, description: "A policy of `uplift_policy`, or `list` for the list in `uplift_decisions`."}
      - *outcome
      - *label
      - {name: treated_units, description: "The units that it treats."}
      - {name: effect, description: "The change in the outcome's total."}
      - *effect_low
      - *effect_high
      - {name: value, description: "What one more adds to the profit, if declared."}
      - *built_at
