{# dbt runs models even after a hook has failed, and this one may still be the only copy of its rows. #}
{% do uplift.create_policy_store() if uplift.is_running() and uplift.is_served() %}
select {{ uplift.policy_store_columns() | join(', ') }} from {{ uplift.policy_store() }}
