name: uplift
version: "0.1.0"
require-dbt-version: ">=1.11.0"

models:
  uplift:
    +materialized: view
    +tags: [uplift]

on-run-end: "{{ uplift.export_after_run(results) }}"
