version: 2

models:
  - name: uplift_scores
    description: One row per experiment, model, treated arm, unit, round and split. Those with the split `holdout` were made without the unit, and those with `train` were not.
    columns:
      - {name: experiment, description: The experiment's name.}
      - {name: model, description: "The learner's name, or that of a brought score's column."}
      - {name: arm, description: The treated arm that is compared with the control.}
      - {name: unit_id, description: The unit's id.}
      - {name: round, description: The round of a recurring campaign; otherwise empty.}
      - {name: split, description: "`train`, `holdout` or `audience`."}
      - {name: uplift, description: The predicted effect of the arm on the unit.}
      - {name: outcome_control, description: The predicted outcome without treatment.}
      - {name: outcome_treated, description: The predicted outcome in the arm.}
      - {name: uplift_low, description: "The lower end of the 95% interval, where the learner gives one."}
      - {name: uplift_high, description: Its upper end.}
      - {name: model_version, description: The stored model that made the score.}
      - {name: built_at, description: "When the run began, in UTC."}

  - name: uplift_models
    description: One row per experiment, stored version and model. Earlier versions are kept.
    columns:
      - {name: experiment, description: The experiment's name.}
      - {name: model, description: The model's name.}
      - {name: model_version, description: The version of the stored model.}
      - {name: learner, description: The learner that made it.}
      - {name: is_newest, description: Whether this version makes today's scores.}
      - {name: is_deciding, description: Whether it was the first learner declared.}
      - {name: is_refitted, description: "Whether it learned from all units, while other fits are judged in its place."}
      - {name: trained_at, description: "When the run that trained it began, in UTC."}
      - {name: training_units, description: "The units in the training split, or all where it is cross-fitted."}
      - {name: summary, description: "What the learner found and chose, as JSON."}

  - name: uplift_model_details
    description: One row per experiment, newest model, treated arm and thing that the learner found.
    columns:
      - {name: experiment, description: The experiment's name.}
      - {name: model, description: The model's name.}
      - {name: arm, description: The treated arm that is compared with the control.}
      - {name: kind, description: "`chosen`, `weight` and `term` from `auto`; `rule` from `uplift_tree`; `coefficient` from `linear`; `sample` where training used only some of the units."}
      - {name: name, description: "What was chosen, the candidate, the features multiplied, the leaf's rule, or the term."}
      - {name: value, description: "The cross-validated z of differing effects, the weight, the leaf's effect, or the coefficient."}
      - {name: se, description: A coefficient's robust standard error.}
      - {name: units, description: The training units of the arm and the control that meet a rule.}
      - {name: model_version, description: The version of the stored model.}

  - name: uplift_feature_importance
    description: One row per experiment, newest model, treated arm and feature.
    columns:
      - {name: experiment, description: The experiment's name.}
      - {name: model, description: The model's name.}
      - {name: arm, description: The treated arm that is compared with the control.}
      - {name: feature, description: The feature's name.}
      - {name: importance, description: "Its share in the variation of the model's score. Shares sum to 1, or are all 0 for a constant."}
      - {name: model_version, description: The version of the stored model.}

  - name: uplift_reasons
    description: One row per experiment, unit, round, treated arm and rank, where `reasons` is declared. For the audience; without one, for the experiment's units.
    columns:
      - {name: experiment, description: The experiment's name.}
      - {name: model, description: The model's name.}
      - {name: arm, description: The treated arm that is compared with the control.}
      - {name: unit_id, description: The unit's id.}
      - {name: round, description: The round of a recurring campaign; otherwise empty.}
      - {name: rank, description: 1 is the feature that moves the score most.}
      - {name: feature, description: The feature's name.}
      - {name: value, description: The unit's value of it.}
      - {name: contribution, description: "The score, less what it would be with typical values of this feature."}
      - {name: model_version, description: The version of the stored model.}

  - name: uplift_groups
    description: One row per score of a 0/1 outcome. The groups label predictions, since no unit's own effect is ever seen.
    columns:
      - {name: experiment, description: The experiment's name.}
      - {name: model, description: The model's name.}
      - {name: arm, description: The treated arm that is compared with the control.}
      - {name: unit_id, description: The unit's id.}
      - {name: round, description: The round of a recurring campaign; otherwise empty.}
      - {name: split, description: "`train`, `holdout` or `audience`."}
      - {name: response_group, description: "`persuadable`, `sleeping_dog`, `sure_thing` or `lost_cause`."}
      - {name: uplift, description: The predicted effect.}
      - {name: outcome_control, description: The predicted outcome without treatment.}
      - {name: uplift_threshold, description: "Above it a unit is persuadable, and below its negative a sleeping dog."}
      - {name: baseline_threshold, description: "Of the other units, those whose `outcome_control` reaches it are sure things."}
      - {name: model_version, description: The version of the stored model.}
      - {name: built_at, description: "When the run began, in UTC."}

  - name: uplift_drift
    description: One row per experiment with an audience, and feature or score. Compares the audience with the newest model's training units.
    columns:
      - {name: experiment, description: The experiment's name.}
      - {name: kind, description: "`feature` or `score`."}
      - {name: name, description: The feature's or the model's name.}
      - {name: arm, description: The treated arm of a score.}
      - {name: units, description: The units in the audience.}
      - {name: psi, description: The population stability index over the training units' deciles or commonest levels.}
      - {name: status, description: "`stable`, `moderate` (above 0.1) or `large` (above 0.25), after allowing for chance."}
      - {name: training_missing_share, description: The share of training units with no value.}
      - {name: missing_share, description: The same in the audience.}
      - {name: model_version, description: The version of the stored model.}
