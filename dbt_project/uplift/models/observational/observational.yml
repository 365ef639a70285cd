version: 2

models:
  - name: uplift_overlap
    description: One row per observational experiment, treated arm, arm received and bin of the propensity.
    columns:
      - &experiment {name: experiment, description: The experiment's name.}
      - {name: arm, description: The treated arm whose propensity is binned.}
      - {name: arm_received, description: The arm that the counted units got.}
      - {name: propensity_low, description: The bin's lower edge.}
      - {name: propensity_high, description: Its upper edge.}
      - {name: n_units, description: The units in the bin.}
      - {name: n_left_out, description: Those of them that lack overlap and are left out.}

  - name: uplift_sensitivity
    description: One row per observational experiment and treated arm. How far its average effect can be trusted.
    columns:
      - *experiment
      - {name: arm, description: The treated arm.}
      - {name: effect, description: The doubly robust average effect.}
      - name: robustness_value
        description: The share of the unexplained outcome and of the unexplained treatment that a hidden confounder must explain to erase the effect.
      - {name: robustness_value_interval, description: The same for bringing the 95% interval to zero.}
      - {name: bias_scale, description: A confounder with both shares r biases the effect by at most this times r / sqrt(1 - r).}
      - {name: treatment_residual_correlation, description: Of the treatment's residual with the propensity. It should be zero.}
      - {name: treatment_residual_p_value, description: Its test.}
      - {name: outcome_residual_correlation, description: Of the outcome's residual with its prediction. It should be zero.}
      - {name: outcome_residual_p_value, description: Its test.}
      - {name: placebo_effect, description: The apparent effect on the declared placebo. It should be zero.}
      - {name: placebo_correlation, description: Of the placebo's residual with the treatment's.}
      - {name: placebo_p_value, description: Its test.}
