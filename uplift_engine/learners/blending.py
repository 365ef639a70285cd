"""Non-negative weights for a handful of models."""

import numpy as np


def non_negative_weights(gram: np.ndarray, score: np.ndarray) -> np.ndarray:
    """Minimises `w @ gram @ w / 2 - score @ w`, as a least-squares problem in the Cholesky factor."""
    from scipy.optimize import nnls

    root = np.linalg.cholesky(gram + 1e-12 * np.diag(gram.diagonal()))  # equal models make it singular
    return nnls(root.T, np.linalg.solve(root, score))[0]


def convex_weights(errors: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The shares, adding up to one, whose blend of these rows of errors is least. Equal rows get equal shares."""
    gram = (errors * weight) @ errors.T
    gram = gram / (gram.diagonal().min() or 1.0) + np.eye(len(errors)) / len(weight)
    weights = non_negative_weights(gram, np.ones(len(errors)))
    return weights / weights.sum()
