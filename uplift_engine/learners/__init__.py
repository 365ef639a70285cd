"""Learners of who responds to a treatment: Arrow in, Arrow out, no SQL and no dbt."""
