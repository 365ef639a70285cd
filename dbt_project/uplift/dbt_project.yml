name: uplift
version: "0.1.0"
require-dbt-version: ">=1.11.0"

models:
  uplift:
    +materialized: view
    +tags: [uplift]
