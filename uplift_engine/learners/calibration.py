"""Makes predicted probabilities match observed rates."""

from collections.abc import Sequence

import numpy as np

from uplift_engine.learners.functions import logit, sigmoid

PRIOR_UNITS = 20.0  # made up for each slope. They say that the probabilities were right but for their level


def platt_scaling(
    chance: np.ndarray, y: np.ndarray, weight: np.ndarray, others: Sequence[np.ndarray] = ()
) -> np.ndarray:
    """A logistic regression on the logits and any `others`: the intercept, then the slopes."""
    from sklearn.linear_model import LogisticRegression

    inputs = np.column_stack([logit(chance), *others])
    centres, prior = np.average(inputs, axis=0, weights=weight), np.eye(1 + inputs.shape[1])[1:]
    design = np.vstack([np.column_stack([np.ones(len(y)), inputs - centres]), prior, prior])
    rates = sigmoid(prior[:, 1])
    labels, weight = np.r_[y, np.repeat([1, 0], len(prior))], np.r_[weight, PRIOR_UNITS * np.r_[rates, 1 - rates]]
    line = (
        LogisticRegression(alpha=1e-6, fit_intercept=False, solver="newton-cholesky")
        .fit(design, labels, weight)
        .coef_[0]
    )
    return np.r_[line[0] - line[1:] @ centres, line[1:]]
