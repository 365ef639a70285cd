name: uplift
version: "0.4.0"
require-dbt-version: ">=1.12.0"

# dbt parses only the target's engine. Any other adapter, and `dbt deps`, which has no target, parse DuckDB's.
macro-paths:
  - macros
  - "engines/{{ (target or {}).get('type') if (target or {}).get('type') in ('postgres', 'spark', 'trino') else 'duckdb' }}"

models:
  uplift:
    +materialized: uplift_view
    +post-hook: "{{ uplift.after_shared_model() if uplift.after_shared_model }}"
    +tags: [uplift]

on-run-start: "{{ uplift.before_run() }}"
on-run-end: "{{ uplift.after_run(results) }}"
