"""Weighs and calibrates candidates by how well they predict effects in folds that they did not see."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from uplift_engine.learners.candidates import Candidate, Residuals
from uplift_engine.learners.functions import Function, combine
from uplift_engine.learners.sparse.curves import TINY

# Weights start from the candidates' tempered evidence. Each is already shrunk by its own posterior, so only
# clear held-out results should move the weights, or their total, far from there.
EVIDENCE_TEMPERATURE = 3.0
WEIGHT_SPREAD = 0.15
TOTAL_SPREAD = 0.12


@dataclass(frozen=True)
class Stack:
    function: Function
    folds: dict[int, Function]
    weights: dict[str, float]


def stack(residuals: Residuals, candidates: Sequence[Candidate]) -> Stack:
    """With no candidates, the average effect."""
    sample, problem = residuals.sample, residuals.problem
    centred = np.array([_centred(residuals, each.out_of_fold) for each in candidates]).reshape(-1, len(sample))
    target = problem.y - problem.factor * _fold_means(residuals, problem.y / problem.factor)

    expected = np.array([each.log_evidence for each in candidates]) / EVIDENCE_TEMPERATURE
    expected = np.exp(expected - np.logaddexp.reduce(expected))

    def fitted(used: np.ndarray, functions: list[Function], values: list[np.ndarray]) -> tuple[Function, np.ndarray]:
        weights = _weights(
            expected, centred * problem.factor, target, problem.weight * used, _dispersion(residuals, target)
        )
        # Precision weights tilt the level towards quiet units where the shape is imperfect, so they count half.
        weight = np.sqrt(sample.weight * problem.weight) if candidates else sample.weight
        leverage = used * problem.factor * weight
        remainder = problem.y - problem.factor * (weights @ np.reshape(values, (-1, len(sample))))
        level = leverage @ remainder / (leverage @ problem.factor)
        return combine(zip(residuals.scale * weights, functions, strict=True), residuals.scale * level), weights

    function, weights = fitted(np.ones(len(sample)), [c.function for c in candidates], [c.values for c in candidates])
    folds = {
        fold: fitted(
            sample.fold != fold,
            [each.folds[fold] for each in candidates],
            [each.fold_values.get(fold, each.values) for each in candidates],
        )[0]
        for fold in sample.folds
    }
    return Stack(function, folds, {each.name: round(float(w), 3) for each, w in zip(candidates, weights, strict=True)})


def held_out_z(residuals: Residuals, out_of_fold: np.ndarray) -> float:
    """The z statistic of the effect's slope on out-of-fold scores."""
    problem = residuals.problem
    target = problem.y - problem.factor * _fold_means(residuals, problem.y / problem.factor)
    scores = problem.weight * problem.factor * target * _centred(residuals, out_of_fold)
    totals = scores if problem.cluster is None else np.bincount(problem.cluster, scores)
    return float(scores.sum() / np.sqrt(totals @ totals + TINY))


def _weights(
    expected: np.ndarray, design: np.ndarray, target: np.ndarray, weight: np.ndarray, dispersion: float
) -> np.ndarray:
    """Non-negative least squares, with a prior that is centred on `expected`.

    By coordinate descent, since importing SciPy's solver takes longer than a small fit.
    """
    count = len(design)
    prior = np.eye(count) / WEIGHT_SPREAD**2 + 1 / TOTAL_SPREAD**2
    gram = (design * weight) @ design.T / dispersion + prior
    score, weights = design @ (weight * target) / dispersion + prior @ expected, expected.copy()
    for _ in range(300):
        for index in range(count):
            weights[index] = max(0, weights[index] + (score[index] - gram[index] @ weights) / gram[index, index])
    return weights


def _dispersion(residuals: Residuals, target: np.ndarray) -> float:
    problem = residuals.problem
    scores = problem.weight * problem.factor * target
    return float(scores @ scores / (problem.weight @ problem.factor**2) + TINY)


def _centred(residuals: Residuals, values: np.ndarray) -> np.ndarray:
    """Within each fold, since the folds' differing levels would otherwise pass for a signal."""
    return values - _fold_means(residuals, values)


def _fold_means(residuals: Residuals, values: np.ndarray) -> np.ndarray:
    fold, weight = residuals.sample.fold, residuals.problem.weight * residuals.problem.factor**2
    return (np.bincount(fold, weight * values) / (np.bincount(fold, weight) + TINY))[fold]
