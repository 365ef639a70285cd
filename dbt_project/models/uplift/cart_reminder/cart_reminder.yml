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
- name: cart_reminder_balance
  description: This experiment's rows of `uplift_balance`.
  columns: []
  data_tests: []
  config:
    docs:
      show: false
- name: cart_reminder_checks
  description: This experiment's rows of `uplift_checks`.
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
- name: cart_reminder_model
  description: 'One row per version and learner: the stored model. Rows are only ever added.'
  columns: []
  data_tests:
  - uplift.has_grain:
      arguments:
        columns:
        - model_version
        - model
- name: cart_reminder_model_facts
  description: 'One row per fact about a model of the newest version: importance, rules, coefficients, and bins for drift.'
  columns: []
  data_tests: []
  config:
    docs:
      show: false
- name: cart_reminder_scores
  description: One row per model, treated arm, unit and round, for the experiment's units and the audience.
  columns: []
  data_tests: []
  config:
    docs:
      show: false
- name: cart_reminder_evidence
  description: 'One row per model, treated arm and unit: its outcome, predictions and score.'
  columns: []
  data_tests: []
  config:
    docs:
      show: false
- name: cart_reminder_comparisons
  description: This experiment's average effects, segment effects and comparisons of arms.
  columns: []
  data_tests: []
  config:
    docs:
      show: false
- name: cart_reminder_blocks
  description: 'One row per model, treated arm and run of neighbouring scores: the sums of its units.'
  columns: []
  data_tests: []
  config:
    docs:
      show: false
- name: cart_reminder_effects
  description: One row per model, treated arm and range of the ranking. Curves and buckets read it.
  columns: []
  data_tests: []
  config:
    docs:
      show: false
- name: cart_reminder_metrics
  description: This experiment's rows of `uplift_metrics` and `uplift_model_comparisons`.
  columns: []
  data_tests: []
  config:
    docs:
      show: false
- name: cart_reminder_clan
  description: This experiment's rows of `uplift_clan`.
  columns: []
  data_tests: []
  config:
    docs:
      show: false
- name: cart_reminder_score_pieces
  description: 'One row per treated arm and range of the deciding score: the effect to expect.'
  columns: []
  data_tests: []
  config:
    docs:
      show: false
- name: cart_reminder_tree_sample
  description: 'One row per treated arm and sampled unit: what the tree learns from.'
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
- name: cart_reminder_policy
  description: This experiment's rows of `uplift_policy`.
  columns: []
  data_tests:
  - uplift.has_grain:
      arguments:
        columns:
        - policy
  config:
    docs:
      show: false
- name: cart_reminder_spend_curve
  description: This experiment's rows of `uplift_spend_curve`.
  columns: []
  data_tests:
  - uplift.has_grain:
      arguments:
        columns:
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
- name: cart_reminder_confirmation
  description: This experiment's rows of `uplift_confirmation`.
  columns: []
  data_tests: []
  config:
    docs:
      show: false
- name: cart_reminder_decisions
  description: This experiment's list to send. Empty unless its last run finished.
  columns: []
  data_tests:
  - uplift.has_grain:
      arguments:
        columns:
        - unit_id
- name: cart_reminder_verdict
  description: 'One row: the totals of the list, and how sure they are. `uplift_verdict` reads it.'
  columns: []
  data_tests: []
  config:
    docs:
      show: false
# Written by uplift, checksum f281058b11d7.
