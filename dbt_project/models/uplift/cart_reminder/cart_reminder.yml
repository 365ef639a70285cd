version: 2
models:
- name: cart_reminder_spec
  description: 'One row: the declaration as JSON, once its columns are found. Python models read it.'
  columns: []
  data_tests: []
  config:
    docs:
      show: false
- name: cart_reminder_units
  description: One row per unit and round in the log, those left out included, with its outcome and features, unchecked.
  columns: []
  data_tests: []
  config:
    docs:
      show: false
- name: cart_reminder_checks
  description: This experiment's rows of `uplift_checks`, and of the views that hold the checks' measurements.
  columns: []
  data_tests: []
  config:
    docs:
      show: false
- name: cart_reminder_frame
  description: One row per unit and round with a known outcome, with its features by name. Empty while a check fails.
  columns:
  - name: unit_id
    description: The unit's id.
  - name: round
    description: The round of a recurring campaign; empty in a one-off experiment.
  - name: arm
    description: The arm received.
  - name: assigned_at
    description: The time of the first assignment, in UTC.
  - name: split
    description: '`train` or `holdout`. Unused where models are cross-fitted.'
  - name: fold
    description: 0 to 4, for cross-fitting.
  - name: probability
    description: The design probability of the arm received.
  - name: cluster_id
    description: What standard errors are clustered by; NULL where rows are independent.
  - name: outcome
    description: The outcome; 0 where there was no event.
  - name: transformed_outcome
    description: Outcome over probability, negated for control.
  data_tests:
  - uplift.has_grain:
      arguments:
        columns:
        - unit_id
        - round
  config: {}
- name: cart_reminder_audience
  description: One row per unit to score now, with its features by name.
  columns:
  - name: unit_id
    description: The unit's id.
  - name: as_of
    description: The features are from before this time, in UTC.
  data_tests:
  - uplift.has_grain:
      arguments:
        columns:
        - unit_id
  config: {}
- name: cart_reminder_model
  description: 'One row per version and learner: the stored model. Rows are only ever added.'
  columns: []
  data_tests:
  - uplift.has_grain:
      arguments:
        columns:
        - model_version
        - model
  config:
    materialized: '{{ ''uplift_python'' if dbt_version.startswith(''1.'') else ''incremental'' }}'
    enabled: '{{ dbt_version.startswith(''1.'') | as_bool }}'
- name: cart_reminder_scores
  description: One row per model, treated arm, unit and round of the experiment.
  columns: []
  data_tests: []
  config:
    docs:
      show: false
    materialized: '{{ ''uplift_python'' if dbt_version.startswith(''1.'') else ''incremental'' }}'
    enabled: '{{ dbt_version.startswith(''1.'') | as_bool }}'
- name: cart_reminder_audience_scores
  description: One row per model, treated arm and unit to decide for. A frozen policy's scores have the split `frozen`.
  columns: []
  data_tests: []
  config:
    docs:
      show: false
    materialized: '{{ ''uplift_python'' if dbt_version.startswith(''1.'') else ''incremental'' }}'
    enabled: '{{ dbt_version.startswith(''1.'') | as_bool }}'
- name: cart_reminder_evidence
  description: 'One row per model, treated arm and unit: its outcome, predictions and score.'
  columns: []
  data_tests: []
  config:
    docs:
      show: false
- name: cart_reminder_evaluation
  description: This experiment's effects, curves, metrics and calibration, which the shared views read.
  columns: []
  data_tests: []
  config:
    docs:
      show: false
- name: cart_reminder_tree
  description: 'One row: the policy tree, as a SQL expression whose value is an arm''s name.'
  columns: []
  data_tests: []
  config:
    docs:
      show: false
    materialized: '{{ ''uplift_python'' if dbt_version.startswith(''1.'') else ''incremental'' }}'
    enabled: '{{ dbt_version.startswith(''1.'') | as_bool }}'
- name: cart_reminder_policy
  description: This experiment's rows of `uplift_policy` and `uplift_spend_curve`.
  columns: []
  data_tests:
  - uplift.has_grain:
      arguments:
        columns:
        - part
        - policy
        - point
  config:
    docs:
      show: false
- name: cart_reminder_history
  description: This experiment's rows of `uplift_history`, with the features. Only `uplift assign` adds rows.
  columns: []
  data_tests:
  - uplift.has_grain:
      arguments:
        columns:
        - round
        - unit_id
  config: {}
- name: cart_reminder_decisions
  description: This experiment's list to send. Empty unless its last run finished.
  columns: []
  data_tests:
  - uplift.has_grain:
      arguments:
        columns:
        - unit_id
  config: {}
- name: cart_reminder_verdict
  description: The totals of the list and how sure they are, for `uplift_verdict` and `uplift_confirmation`.
  columns: []
  data_tests: []
  config:
    docs:
      show: false
# Written by uplift, checksum 7e74c2f3dd2b.
