"""Makes predicted probabilities match observed rates."""

from collections.abc import Sequence

import numpy as np

from uplift_engine.learners.functions import Function, Logit, Sigmoid, Sum, logit, sigmoid


def platt_scaling(
    chance: np.ndarray, y: np.ndarray, weight: np.ndarray, others: Sequence[np.ndarray] = ()
) -> np.ndarray:
    """A logistic regression on the logits and any `others`: the intercept, then the slopes.

    A weak prior holds that the probabilities were right but for their level.
    """
    inputs = np.array([logit(chance), *others])
    centres = np.average(inputs, axis=1, weights=weight)
    design = np.vstack([np.ones(len(y)), inputs - centres[:, None]])
    expected, prior = np.eye(len(design))[1], np.diag([1e-6, *[4.0] * len(inputs)])
    line = np.r_[logit(np.average(y, weights=weight)), np.zeros(len(inputs))]
    for _ in range(25):
        fitted = sigmoid(line @ design)
        curvature = (design * (weight * fitted * (1 - fitted))) @ design.T + prior
        step = np.linalg.solve(curvature, design @ (weight * (y - fitted)) - prior @ (line - expected))
        line += step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-4:
            break
    return np.r_[line[0] - line[1:] @ centres, line[1:]]


def rescaled(chance: Function, line: np.ndarray, others: Sequence[Function] = ()) -> Function:
    score = chance.source if isinstance(chance, Sigmoid) else Logit(chance)
    # Not `combine`, which would absorb a constant that stands in for the arm.
    return Sigmoid(Sum([score, *others], line[1:].tolist(), float(line[0])))
