version: 2

models:
  - name: uplift_scores
    description: One row per experiment, model, treated arm, unit, round and split. Scores of training units are in-sample.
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
