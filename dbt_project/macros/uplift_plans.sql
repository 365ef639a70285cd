{% macro uplift_plans() %}
{{ return([uplift_plan_cart_reminder()]) }}
{% endmacro %}

{% macro uplift_plan_cart_reminder() %}
{{ return(uplift.synced({
  "assignments": {"model": "stg_assignments", "source": none, "where": none, "epoch": none, "unit": "user_id", "arm": "variant", "control": "holdout", "dose": none, "at": "assigned_at", "shares": {"holdout": 0.5, "reminder": 0.5}, "strata": none, "period": none, "stratum_shares": none, "probability": none, "cluster": none, "round": none, "arms": ["holdout", "reminder"], "planned_shares": [{"stratum": none, "arm": "holdout", "share": 0.5}, {"stratum": none, "arm": "reminder", "share": 0.5}], "is_stratified": false},
  "outcome": {"model": "stg_orders", "source": none, "where": none, "epoch": none, "unit": "user_id", "at": "ordered_at", "key": [], "measure": "any", "window_days": 7, "id_map": none, "column": none, "if_missing": none, "aggregate": {"function": "any", "column": none}},
  "observed_until": "2026-03-01 00:00:00",
  "time_zone": "UTC",
  "features": ["plan", "country", "signed_up_on_age_days", "orders_30d", "spend_30d", "orders_180d", "spend_180d"],
  "scores": [],
  "segments": [],
  "covariate": none,
  "audience": {"model": "active_customers", "source": none, "where": none, "epoch": none, "unit": "user_id", "as_of": "2026-03-01 00:00:00"},
  "split": {"holdout": 0.3, "seed": 0, "by": none, "holdout_from_round": none},
  "waive": {},
  "observational": false,
  "effect_on": "everyone",
  "placebo": none,
  "learners": ["auto", "response"],
  "retrain": "auto",
  "seed": 0,
  "training_memory_mb": 1000,
  "refit": false,
  "scoring": "python",
  "reasons": 0,
  "groups": {"uplift": none, "baseline": none},
  "clan": ["plan", "country", "signed_up_on_age_days", "orders_30d", "spend_30d", "orders_180d", "spend_180d"],
  "repeated_splits": 0,
  "economics": {"value": 40.0, "revenue": none, "lower_is_better": false, "cost": {"reminder": {"each": 0.05, "on_conversion": 0.0, "revenue_share": 0.0}}, "budget": none, "max_share": none, "max_count": none, "min_return": none, "eligible": none, "significant_only": false},
  "policy": {"rules": {}, "tree_depth": 2, "follow": "recommended", "require_proof": false, "frozen": none, "holdout": 0.0, "exploration": 0.05},
  "enabled": true,
  "name": "cart_reminder",
  "warehouse": "duckdb",
  "declaration_hash": "bdcfee7fe8baeef4082d129861ece7ac",
  "model_hash": "25c595ec29f789d4a33ee54d37972a33",
  "misused_features": [],
  "trains": true,
  "max_cross_fitted": 400000,
  "declared": "assignments:\n  model: stg_assignments\n  unit: user_id\n  arm: variant\n  at: assigned_at\n  control: holdout\n  shares:\n    holdout: 0.5\n    reminder: 0.5\noutcome:\n  model: stg_orders\n  unit: user_id\n  at: ordered_at\n  measure: any\n  window_days: 7\nobserved_until: '2026-03-01'\nfeatures:\n- model: customer_history\n  unit: user_id\n  valid_from: dbt_valid_from\n  columns:\n  - plan\n  - country\n  ages:\n  - signed_up_on\n- model: stg_orders\n  unit: user_id\n  at: ordered_at\n  windows_days:\n  - 30\n  - 180\n  aggregates:\n    orders: count\n    spend: sum(amount)\naudience:\n  model: active_customers\n  unit: user_id\n  as_of: '2026-03-01'\neconomics:\n  value: 40\n  cost:\n    reminder: 0.05\nreport:\n  unit: customer\n  currency: $\n",
  "engine_version": "0.3.0",
  "inputs": [{"model": "customer_history", "source": none, "where": none, "epoch": none, "unit": "user_id", "at": none, "key": [], "windows_days": [], "aggregates": {}, "valid_from": "dbt_valid_from", "valid_to": none, "static": false, "loaded_at": none, "columns": ["plan", "country"], "ages": ["signed_up_on"], "gaps": {}, "outputs": [{"name": "plan", "function": "value", "column": "plan"}, {"name": "country", "function": "value", "column": "country"}, {"name": "signed_up_on_age_days", "function": "age", "column": "signed_up_on"}], "is_attribute": false}, {"model": "stg_orders", "source": none, "where": none, "epoch": none, "unit": "user_id", "at": "ordered_at", "key": [], "windows_days": [30, 180], "aggregates": {"orders": {"measure": "count", "where": none}, "spend": {"measure": "sum(amount)", "where": none}}, "valid_from": none, "valid_to": none, "static": false, "loaded_at": none, "columns": [], "ages": [], "gaps": {}, "outputs": [{"name": "orders_30d", "days": 30, "where": none, "function": "count", "column": none}, {"name": "spend_30d", "days": 30, "where": none, "function": "sum", "column": "amount"}, {"name": "orders_180d", "days": 180, "where": none, "function": "count", "column": none}, {"name": "spend_180d", "days": 180, "where": none, "function": "sum", "column": "amount"}], "is_attribute": false}],
  "columns": ["plan", "country", "signed_up_on_age_days", "orders_30d", "spend_30d", "orders_180d", "spend_180d"],
  "folds": 5,
  "policy_format": 2,
  "max_small_units": 400000,
  "max_copied_units": 400000,
  "max_arms": 100,
  "max_levels": 50,
  "min_training_units": 20,
  "steps": ["spec", "units", "checks", "frame", "audience", "model", "scores", "audience_scores", "evidence", "evaluation", "tree", "policy", "history", "decisions", "verdict"],
  "parts": {"checks": "checks", "balance": "checks", "fingerprint": "checks", "arms": "evaluation", "effects": "evaluation", "feature_bins": "evaluation", "ranges": "evaluation", "metrics": "evaluation", "clan": "evaluation", "score_pieces": "evaluation", "tree_sample": "evaluation", "policy": "policy", "spend_curve": "policy", "verdict": "verdict", "confirmation": "verdict"},
  "problems": []
})) }}
{% endmacro %}

{# Written by uplift, checksum 56771f9c684c. #}
