version: 2

models:
  - name: uplift_checks
    description: One row per experiment and check, and per table for checks of a table. It is built even when a check fails.
    columns:
      - &experiment {name: experiment, description: The experiment's name.}
      - {name: check_name, description: The check's name.}
      - name: status
        description: "`pass`, `warn`, `pending` (no outcomes yet) or `fail` (the run stopped)."
      - {name: detail, description: What was found and how to mend it.}
      - {name: units, description: The number of units that the detail speaks of.}
      - {name: built_at, description: "When the run began, in UTC."}

  - name: uplift_balance
    description: One row per experiment, feature, level and treated arm. It compares the arm with the control.
    columns:
      - *experiment
      - {name: feature, description: The feature's name.}
      - {name: level, description: "A category's level or `(missing)`, whose share is compared; NULL for a number's mean."}
      - {name: arm, description: The treated arm.}
      - {name: mean_treated, description: The design-weighted mean or share in the arm.}
      - {name: mean_control, description: The same in the control.}
      - {name: standardised_difference, description: Their difference in standard deviations.}
      - {name: p_value, description: Corrected for all of the experiment's comparisons.}
      - {name: is_imbalanced, description: "Whether the difference is beyond chance, which stops a randomised experiment."}

  - name: uplift_offenders
    description: One row per experiment, check, unit and round that was left out or that fails the check.
    columns:
      - *experiment
      - {name: check_name, description: The check in `uplift_checks` that counts this unit.}
      - {name: unit_id, description: The unit's id.}
      - {name: round, description: The round of a recurring campaign; empty in a one-off experiment.}
