"""Learners for treatments that come in amounts."""
