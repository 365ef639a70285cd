name: uplift
version: "0.2.0"
require-dbt-version: ">=1.11.0"

# dbt parses only the target's dialect. `dbt deps` has no target.
macro-paths: [macros, "generated/{{ (target or {}).get('type', 'duckdb') }}"]

models:
  uplift:
    +materialized: "{{ 'uplift_view' if (target or {}).get('type') == 'duckdb' else 'view' }}"
    +tags: [uplift]

on-run-end: "{{ uplift.export_after_run(results) }}"
