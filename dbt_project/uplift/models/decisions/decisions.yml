version: 2

models:
  - name: uplift_verdict
    description: One row per experiment. Amounts are totals for its list in `uplift_decisions`, against treating nobody.
    columns:
      - {name: experiment, description: The experiment's name.}
      - {name: state, description: "`ready`, `pending`, `too_small`, `failed` or `unfinished`. Only the first has a list, but for a pilot."}
      - {name: headline, description: The verdict in words.}
      - {name: policy, description: The policy that the list follows.}
      - {name: policy_version, description: As in `uplift_decisions`.}
      - {name: round, description: The round that is the list while it is under way.}
      - {name: evidence, description: "`confirmed`, `supported`, `best_guess`, or `none` for an empty list."}
      - {name: reason, description: "Why the list is empty: `cannot_tell`, `loses`, `limits`, `nobody_eligible` or `as_declared`."}
      - {name: is_lower_better, description: Whether a lower outcome counted as good.}
      - {name: decided_units, description: "The units in `uplift_decisions`, treated or not."}
      - {name: treated_units, description: The units that are picked.}
      - {name: cost, description: The list's expected cost.}
      - {name: effect, description: The change that it is expected to make in the total outcome.}
      - {name: profit, description: "The value of that change less the cost. Without a value, the change in the wanted direction."}
      - {name: profit_low, description: The lower end of its 95% interval.}
      - {name: profit_high, description: The upper end.}
      - {name: robustness_value, description: "On observational data, the share of both treatment and outcome that a hidden cause must explain to erase the profit."}
      - {name: built_at, description: "When the run began, in UTC."}

  - name: uplift_policy
    description: "One row per experiment and policy. Amounts are expected ones, per unit of the audience, against treating nobody."
    columns:
      - {name: experiment, description: The experiment's name.}
      - {name: policy, description: "`none`, `all:<arm>`, `random:<arm>`, `targeted`, `tree` or `rule:<name>`."}
      - {name: kind, description: The policy's name before its colon.}
      - {name: arm, description: The arm of a blanket rule.}
      - {name: share_treated, description: The share of units treated.}
      - {name: cost_per_unit, description: The expected cost.}
      - {name: effect_per_unit, description: The change in the outcome.}
      - {name: effect_per_unit_low, description: The lower end of its 95% interval.}
      - {name: effect_per_unit_high, description: The upper end.}
      - {name: profit_per_unit, description: "The value of that change less the cost. Without a value, the change in the wanted direction."}
      - {name: profit_per_unit_low, description: The lower end of its 95% interval.}
      - {name: profit_per_unit_high, description: The upper end.}
      - {name: best_blanket, description: "The most profitable of `none`, `all` and `random` within the limits."}
      - {name: advantage_per_unit, description: The paired difference in profit from the best blanket rule.}
      - {name: advantage_per_unit_low, description: The lower end of its 95% interval.}
      - {name: advantage_per_unit_high, description: The upper end.}
      - {name: is_within_limits, description: Whether the policy keeps to every declared limit.}
      - {name: kept_share, description: The random share of a fixed rule's picks that fits the budget and the count.}
      - {name: is_recommended, description: True for one policy of each experiment.}
      - {name: recommendation, description: The recommendation in words; the same on all rows.}
      - {name: rule_sql, description: The SQL of the tree or of a declared rule.}
      - {name: robustness_value, description: "On observational data, the share of both treatment and outcome that a hidden cause must explain to erase the profit."}
      - {name: effect_shift, description: "For a declared rule, its measured effect less the model's, per treated unit. Its list adds it."}
      - {name: profit_shift, description: The same for the profit.}
      - {name: n_units, description: The units of the experiment.}
      - {name: audience_units, description: "The units that one round decides for, less the permanent holdout."}
      - {name: model, description: The learner or brought score that decides.}
      - {name: model_version, description: The stored model's version.}
      - {name: built_at, description: "When the run began, in UTC."}

  - name: uplift_decisions
    description: "One row per experiment and unit of its audience or, without one, of the experiment. The list to send: an experiment has rows only if its last run finished."
    columns:
      - {name: experiment, description: The experiment's name.}
      - {name: unit_id, description: The unit's id.}
      - {name: action, description: "An arm, or the control's name."}
      - {name: reason, description: "`retrospective` without an audience; otherwise the same as `detail`."}
      - {name: detail, description: "`picked`, `not_picked`, `over_limit`, `not_significant`, `no_score`, `ineligible`, `missing_cost_or_value`, `holdout` or, in a round, `not_enrolled`."}
      - {name: probability, description: "The probability of this action: 1, unless it was drawn in a round, or a fixed rule is thinned at random to fit a limit."}
      - {name: expected_uplift, description: The action's expected effect; 0 for the control.}
      - {name: cost, description: Its expected cost.}
      - {name: expected_profit, description: Its expected profit.}
      - {name: policy, description: The policy followed.}
      - {name: policy_version, description: "A frozen policy's name; otherwise the policy, with `@` and the model's version if it has one."}
      - {name: model_version, description: The stored model's version.}
      - {name: as_of, description: "The unit's features are from before this time, in UTC."}
      - {name: built_at, description: "When the run began, in UTC."}
      - {name: round, description: "The round of `uplift_history` that the list is, while one is under way; otherwise NULL."}

  - name: uplift_spend_curve
    description: "One row per experiment and point of its curve of gain against spend, expected of one round on the audience. The curve is straight between rows, and ignores the budget."
    columns:
      - {name: experiment, description: The experiment's name.}
      - {name: point, description: The order along the curve; 0 treats nobody.}
      - {name: share_treated, description: The share of units treated.}
      - {name: spend, description: "The expected cost: the budget that reaches this point."}
      - {name: effect, description: The change in the total outcome.}
      - {name: effect_low, description: The lower end of its 95% interval.}
      - {name: effect_high, description: The upper end.}
      - {name: profit, description: The value of that change less the cost.}
      - {name: profit_low, description: The lower end of its 95% interval.}
      - {name: profit_high, description: The upper end.}
      - {name: is_expected_to_gain, description: "False past the point at which targeting stops, whatever the budget."}
      - {name: is_peak, description: True at the highest measured profit.}
      - {name: audience_units, description: "The units that one round decides for, less the permanent holdout."}
      - {name: model, description: The learner or brought score that decides.}
      - {name: model_version, description: The stored model's version.}
      - {name: built_at, description: "When the run began, in UTC."}

  - name: uplift_cuts
    description: "One row per experiment and treated arm: where to stop along the deciding score's ranking."
    columns:
      - {name: experiment, description: The experiment's name.}
      - {name: model, description: The learner or brought score that decides.}
      - {name: arm, description: The treated arm.}
      - {name: peak_share, description: "The share of units at which the gain curve, less the cost, is highest."}
      - {name: supported_share, description: "The last decile before the first whose effect is not significantly past `break_even`."}
      - {name: break_even, description: The effect that pays for the arm's average cost.}
      - {name: highest_first, description: Whether the shares count from the highest score.}

  - name: uplift_frozen_policies
    description: "One row per experiment and frozen policy. Only `uplift freeze` adds rows, and nothing changes them."
    columns:
      - {name: experiment, description: The experiment's name.}
      - {name: name, description: The version's name.}
      - {name: policy, description: "The row of `uplift_policy` that was frozen."}
      - {name: model, description: The learner or brought score that decides.}
      - {name: model_version, description: The stored model's version.}
      - {name: frozen_at, description: "When, in UTC."}
      - {name: format_version, description: The version of the stored format.}
      - {name: settings, description: "JSON with the rule, the economics, the score's pieces and every policy's promised value."}
      - {name: stored_model, description: "The model, without pickle."}
      - {name: outcome, description: JSON with the outcome by which the policy is confirmed.}

  - name: uplift_history
    description: "One row per experiment, assigned round and audience unit. `<experiment>_history` has the features too."
    columns:
      - {name: experiment, description: The experiment's name.}
      - {name: round, description: The round's name.}
      - {name: unit_id, description: The unit's id.}
      - {name: assigned_at, description: "When the round began, in UTC."}
      - {name: action, description: "The arm assigned, or the control's name."}
      - {name: probability, description: The probability of that action; 1 where it was not drawn.}
      - {name: cohort, description: "`policy`, `comparator`, `exploration`, `holdout`, `ineligible` or `not_enrolled`."}
      - {name: is_trainable, description: Whether every arm was possible for the unit.}
      - {name: policy_version, description: The frozen policy; NULL in a pilot.}
      - {name: policy_action, description: What the policy would do.}
      - {name: comparator, description: The blanket rule of a confirmation experiment.}
      - {name: comparator_action, description: What that rule would do.}
      - {name: expected_cost, description: The action's expected cost.}
      - {name: outcome_value, description: What one unit of outcome earns under the action.}
      - {name: fixed_charge, description: The fixed cost that counts against profit.}
      - {name: conversion_charge, description: The cost on each conversion that counts against profit.}
      - {name: as_of, description: "The features are from before this time, in UTC."}
      - {name: format_version, description: The version of the stored format.}

  - name: uplift_confirmation
    description: "One row per experiment, frozen policy, comparator and scope, over all rounds of that test whose outcome windows have closed. Amounts are policy less comparator, per unit."
    columns:
      - {name: experiment, description: The experiment's name.}
      - {name: policy_version, description: The frozen policy.}
      - {name: comparator, description: The blanket rule that it is tested against.}
      - {name: scope, description: "`overall`, or `differing` for the units on which the two differ."}
      - {name: status, description: "`confirmed`, `refuted`, `inconclusive`, or `incomplete` while a window is open."}
      - {name: n_assigned, description: All units assigned to the two cohorts.}
      - {name: n_policy, description: Units of the scope in the policy's cohort.}
      - {name: n_comparator, description: The same in the comparator's.}
      - {name: effect, description: The difference in the outcome.}
      - {name: effect_low, description: The lower end of its 95% interval.}
      - {name: effect_high, description: The upper end.}
      - {name: profit, description: The difference in profit.}
      - {name: profit_low, description: The lower end of its 95% interval.}
      - {name: profit_high, description: The upper end.}
      - {name: p_value, description: "Two-sided, for the difference in profit."}
      - {name: built_at, description: "When the run began, in UTC."}

  - name: uplift_limits
    description: "One row per experiment, limit and level: how much of it the list uses, and what more of it would earn."
    columns:
      - {name: experiment, description: The experiment's name.}
      - {name: name, description: "The limit, such as `budget`, `budget by country`, `max_count of coupon` or `max_increase of unsubscribes`."}
      - {name: level, description: "For a limit by group, the group."}
      - {name: bound, description: The declared amount.}
      - {name: used, description: What the list is expected to use of it.}
      - {name: shadow_price, description: "What one more unit of the limit would earn. NULL where the list is a round, or follows a fixed rule."}
      - {name: built_at, description: "When the run began, in UTC."}
