"""Sparse Bayesian regression: a few curves of single features, multiplied and added.

A faint effect pays for every free parameter. A tree spends one on each leaf, where a line or a
step costs one or two, so these models learn from far less data.
"""
