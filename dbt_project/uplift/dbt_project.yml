name: uplift
version: "0.3.0"
require-dbt-version: ">=1.12.0"

# dbt parses only the target's dialect. `dbt deps` has no target.
macro-paths: [macros, "generated/{{ (target or {}).get('type', 'duckdb') }}"]

models:
  uplift:
    +materialized: "{{ 'view' if (target or {}).get('type') == 'spark' else 'uplift_view' }}"
    +post-hook: "{{ uplift.keep_dependent_views() }}"
    +tags: [uplift]

on-run-start: "{{ uplift.before_run() }}"
on-run-end: "{{ uplift.after_run(results) }}"
