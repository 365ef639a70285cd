name: shop
profile: uplift_project

flags:
  send_anonymous_usage_stats: false

models:
  shop:
    shop:
      +materialized: table

vars:
  uplift:
    experiments:
      cart_reminder:
        assignments:
          model: stg_assignments
          unit: user_id
          arm: variant
          at: assigned_at
          control: holdout
          shares: {holdout: 0.5, reminder: 0.5}
        outcome: {model: stg_orders, unit: user_id, at: ordered_at, measure: any, window_days: 7}
        observed_until: "2026-03-01"
        features:
          - model: customer_history
            unit: user_id
            valid_from: dbt_valid_from
            columns: [plan, country]
            ages: [signed_up_on]
          - model: stg_orders
            unit: user_id
            at: ordered_at
            windows_days: [30, 180]
            aggregates: {orders: count, spend: sum(amount)}
        audience: {model: active_customers, unit: user_id, as_of: "2026-03-01"}
        economics: {value: 40, cost: {reminder: 0.05}}
        report: {unit: customer, currency: $}
