"""The Python interface: the same expressions and learners that dbt runs."""
