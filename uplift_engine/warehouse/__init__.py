"""Glue to dbt and the warehouse."""
