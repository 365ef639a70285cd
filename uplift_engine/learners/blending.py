"""Non-negative weights for a handful of models."""

import numpy as np


def non_negative_weights(gram: np.ndarray, score: np.ndarray) -> np.ndarray:
    """Minimises `w @ gram @ w / 2 - score @ w` exactly, by trying every set of models that could have a weight."""
    count = len(score)
    is_used = np.arange(2**count)[:, None] >> np.arange(count) & 1
    systems = np.where(is_used[:, :, None] & is_used[:, None, :], gram, np.eye(count))
    weights = np.linalg.solve(systems, (is_used * score)[..., None])[..., 0]
    return weights[np.where((weights >= 0).all(axis=1), weights @ score, -np.inf).argmax()]


def convex_weights(errors: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The shares, adding up to one, whose blend of these rows of errors is least. Equal rows get equal shares."""
    gram = (errors * weight) @ errors.T
    gram = gram / (gram.diagonal().min() or 1.0) + np.eye(len(errors)) / len(weight)
    weights = non_negative_weights(gram, np.ones(len(errors)))
    return weights / weights.sum()
