"""The dbt models that each experiment gets, listed by topic."""
