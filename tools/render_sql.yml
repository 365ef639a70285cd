# Between them and the demo, these take the macros' main branches. They are compiled and never run.
rounds:
  assignments: {model: stg_assignments, unit: user_id, arm: variant, at: assigned_at, control: holdout,
                round: week, cluster: store, probability: chance}
  outcome: {model: stg_orders, unit: user_id, at: ordered_at, measure: sum(amount), window_days: 7}
  observed_until: {model: stg_orders, column: ordered_at}
  time_zone: Europe/Paris
  features: [{model: customer_history, unit: user_id, valid_from: since, valid_to: until, loaded_at: seen, columns: [age]}]
  scores: [age]
  segments: [age]
  covariate: age
  split: {holdout_from_round: last}
  scoring: sql
  repeated_splits: 2
  economics: {value: 1, cost: 0.1, budget: 10, max_count: 10}
  policy: {rules: {old: age > 60}}
chosen:
  assignments: {model: stg_assignments, unit: user_id, arm: variant, control: holdout}
  outcome: {model: stg_orders, unit: user_id, column: amount}
  features: [{static: true, columns: [age]}]
  observational: true
  effect_on: treated
doses:
  assignments: {model: stg_assignments, unit: user_id, dose: calls}
  outcome: {column: visits}
