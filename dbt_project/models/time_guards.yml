# The time guards, on rows a second to either side of each boundary. `uplift demo` does not copy this file.
unit_tests:
  - name: features_are_from_strictly_before_the_assignment
    model: cart_reminder_units
    # dbt gives a unit test's inputs as CTEs, which can be neither queried first nor asked for their columns.
    overrides: &without_queries
      macros:
        uplift.is_running: false
        uplift.is_building: false
        uplift.input_columns:
          user_id: {name: user_id, sql: user_id, kind: integer}
          signed_up_on: {name: signed_up_on, sql: signed_up_on, kind: date}
          dbt_valid_to: {name: dbt_valid_to, sql: dbt_valid_to, kind: time}
    given:
      - &spec {input: ref('cart_reminder_spec'), rows: []}
      - input: ref('stg_assignments')
        rows:
          - {user_id: 1, variant: reminder, assigned_at: "2026-02-01 12:00:00"}
          - {user_id: 1, variant: reminder, assigned_at: "2026-02-02 12:00:00"}  # only the first counts
          - {user_id: 2, variant: holdout, assigned_at: "2026-02-01 12:00:00"}
      - input: ref('stg_orders')
        rows:
          - {user_id: 1, ordered_at: "2026-01-02 11:59:59", amount: 1}
          - {user_id: 1, ordered_at: "2026-01-02 12:00:00", amount: 2}
          - {user_id: 1, ordered_at: "2026-02-01 11:59:59", amount: 4}
          - {user_id: 1, ordered_at: "2026-02-01 12:00:00", amount: 8}
          - {user_id: 2, ordered_at: "2025-08-05 11:59:59", amount: 16}
          - {user_id: 2, ordered_at: "2025-08-05 12:00:00", amount: 32}
      - input: ref('customer_history')
        rows:
          - {user_id: 1, plan: free, dbt_valid_from: "2025-01-01", dbt_valid_to: "2026-02-01 12:00:00"}
          - {user_id: 1, plan: plus, dbt_valid_from: "2026-02-01 12:00:00"}
          - {user_id: 2, plan: free, dbt_valid_from: "2025-01-01", dbt_valid_to: "2026-02-01 11:59:59"}
    expect:
      rows:
        - {unit_id: 1, plan: free, spend_30d: 6, spend_180d: 7}
        - {unit_id: 2, plan: null, spend_30d: 0, spend_180d: 32}

  - name: an_outcome_counts_from_the_assignment_and_once_its_window_has_closed
    model: cart_reminder_units
    overrides: *without_queries
    given:
      - *spec
      - input: ref('stg_assignments')
        rows:
          - {user_id: 1, variant: reminder, assigned_at: "2026-02-01 12:00:00"}
          - {user_id: 2, variant: reminder, assigned_at: "2026-02-01 12:00:00"}
          - {user_id: 3, variant: holdout, assigned_at: "2026-02-01 12:00:00"}
          - {user_id: 4, variant: holdout, assigned_at: "2026-02-22 00:00:00"}
          - {user_id: 5, variant: holdout, assigned_at: "2026-02-22 00:00:01"}
      - input: ref('stg_orders')
        rows:
          - {user_id: 1, ordered_at: "2026-02-01 11:59:59"}
          - {user_id: 1, ordered_at: "2026-02-08 12:00:00"}
          - {user_id: 2, ordered_at: "2026-02-01 12:00:00"}
          - {user_id: 3, ordered_at: "2026-02-08 11:59:59"}
          - {user_id: 5, ordered_at: "2026-02-23 00:00:00"}
      - {input: ref('customer_history'), rows: []}
    expect:
      rows:
        - {unit_id: 1, outcome: 0}
        - {unit_id: 2, outcome: 1}
        - {unit_id: 3, outcome: 1}
        - {unit_id: 4, outcome: 0}
        - {unit_id: 5, outcome: null}

  - name: the_audience_is_described_as_of_its_time
    model: cart_reminder_audience
    overrides: *without_queries
    given:
      - *spec
      - {input: ref('active_customers'), rows: [{user_id: 1}]}
      - input: ref('stg_orders')
        rows:
          - {user_id: 1, ordered_at: "2026-02-28 23:59:59", amount: 1}
          - {user_id: 1, ordered_at: "2026-03-01 00:00:00", amount: 2}
      - input: ref('customer_history')
        rows:
          - {user_id: 1, plan: free, dbt_valid_from: "2025-01-01", dbt_valid_to: "2026-03-01"}
          - {user_id: 1, plan: plus, dbt_valid_from: "2026-03-01"}
    expect:
      rows:
        - {unit_id: 1, plan: free, spend_30d: 1}
