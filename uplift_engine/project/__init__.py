"""A user's dbt project: installing the package, writing stubs, and running dbt."""
