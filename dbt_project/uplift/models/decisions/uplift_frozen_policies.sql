{# Only creates the table: `uplift freeze` adds its rows, and no run changes them. #}
{{ config(materialized='incremental', incremental_strategy='append', full_refresh=false) }}
{{ uplift.literal_rows([], {
    'experiment': 'text', 'name': 'text', 'policy': 'text', 'model': 'text', 'model_version': 'integer',
    'frozen_at': 'timestamp', 'format_version': 'integer', 'settings': 'text', 'stored_model': 'bytea',
}) }}
