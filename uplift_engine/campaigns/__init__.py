"""Freezing policies, drawing rounds, and the store that keeps both."""
