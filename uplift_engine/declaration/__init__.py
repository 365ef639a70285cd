"""The `vars: uplift:` block of dbt_project.yml, validated."""
