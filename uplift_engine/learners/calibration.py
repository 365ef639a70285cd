"""Makes predicted probabilities match observed rates."""

import numpy as np

from uplift_engine.learners.functions import Function, Logit, Sigmoid, combine, logit, sigmoid


def platt_scaling(chance: np.ndarray, y: np.ndarray, weight: np.ndarray) -> tuple[float, float]:
    """Intercept and slope of a logistic regression on the logits, with a weak prior that the slope is one."""
    logits = logit(chance)
    centre = np.average(logits, weights=weight)
    design = np.array([np.ones(len(y)), logits - centre])
    line, prior = np.array([logit(np.average(y, weights=weight)), 0.0]), np.diag([1e-6, 4.0])
    for _ in range(25):
        fitted = sigmoid(line @ design)
        curvature = (design * (weight * fitted * (1 - fitted))) @ design.T + prior
        step = np.linalg.solve(curvature, design @ (weight * (y - fitted)) - prior @ (line - [0, 1]))
        line += step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-4:
            break
    return float(line[0] - line[1] * centre), float(line[1])


def rescaled(chance: Function, intercept: float, slope: float) -> Function:
    return Sigmoid(combine([(slope, chance.source if isinstance(chance, Sigmoid) else Logit(chance))], intercept))
