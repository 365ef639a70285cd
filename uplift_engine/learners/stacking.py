"""Weighs and shrinks candidates by their evidence, and by how well they predict folds that they did not see."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from uplift_engine.learners.blending import non_negative_weights
from uplift_engine.learners.candidates import Candidate
from uplift_engine.learners.functions import Function, blend, sigmoid
from uplift_engine.learners.residuals import Residuals
from uplift_engine.learners.sparse.curves import TINY

# Weights start from the candidates' tempered evidence, whose own error grows with it. Each candidate is already
# shrunk by its posterior, so only clear held-out results should move the weights, or their total, far from there.
TEMPERATURE, TEMPERATURE_GROWTH = 1.5, 0.015
WEIGHT_SPREAD, TOTAL_SPREAD = 0.12, 0.1
HELD_OUT_LOG_ODDS = -6.0  # since the best of several held-out gains is partly luck
OPTIMISM = 0.7  # as a share of what a candidate fits better in sample than held out. Measured by simulation
MIN_WEIGHT = 0.01  # a candidate with less is not worth its SQL
LOG_ODDS_TO_VARY = 6.0  # before seeing the data, in an experiment that is too small to show its average effect
CLEAR_Z = 10.0  # a clearer average effect than this says no more about the differences


@dataclass(frozen=True)
class Stack:
    function: Function
    values: np.ndarray  # as a candidate's, in the outcome's units
    weights: np.ndarray
    chance_to_vary: float
    average_variance: float  # of the estimate of the average effect


class HeldOut:
    """The R-loss on folds that a candidate did not see."""

    def __init__(self, residuals: Residuals) -> None:
        self.sample, problem = residuals.sample, residuals.problem
        self.information = problem.weight * problem.factor**2
        self._by_fold = np.bincount(self.sample.fold, self.information) + TINY
        self.scores = self.information * self._centred(problem.y / problem.factor)

    def shape(self, candidate: Candidate) -> np.ndarray:
        return self._centred(self.sample.held_out(candidate.values[1:]))

    def z(self, candidate: Candidate) -> float:
        """Of the effect's slope on the candidate's scores."""
        scores = self.scores * self.shape(candidate)
        return float(scores.sum() / np.sqrt(self.variance(scores)))

    def optimism(self, candidate: Candidate) -> float:
        """How much of the held-out fit is owed to terms that were chosen with the fold in view."""
        if not candidate.folds_share_terms:
            return 0.0
        return OPTIMISM * max(0.0, self.scores @ (self._centred(candidate.values[0]) - self.shape(candidate)))

    def variance(self, scores: np.ndarray) -> float:
        """Of their sum."""
        totals = scores if self.sample.cluster is None else np.bincount(self.sample.cluster, scores)
        return float(totals @ totals + TINY)

    def _centred(self, values: np.ndarray) -> np.ndarray:
        """Within each fold, since the folds' differing levels would otherwise pass for a signal."""
        return values - (np.bincount(self.sample.fold, self.information * values) / self._by_fold)[self.sample.fold]


def stack(residuals: Residuals, candidates: Sequence[Candidate]) -> Stack:
    sample, problem, held_out = residuals.sample, residuals.problem, HeldOut(residuals)
    shapes, information = np.array([held_out.shape(each) for each in candidates]), held_out.information
    gram = (shapes * information) @ shapes.T
    score = shapes @ held_out.scores - [held_out.optimism(each) for each in candidates]
    left = held_out.scores - information * shapes[np.argmax(score - gram.diagonal() / 2)]
    dispersion = held_out.variance(left) / information.sum()
    unseen = _unseen_errors(residuals, candidates) / dispersion
    gram, score = gram / dispersion + unseen, score / dispersion

    # The gain in held-out log likelihood speaks for a candidate whose own evidence is unknown or understated.
    own = np.array([each.log_evidence for each in candidates]) - unseen.diagonal() / 2
    evidence = np.maximum(own, score - gram.diagonal() / 2 + HELD_OUT_LOG_ODDS)
    tempered = evidence / (TEMPERATURE + TEMPERATURE_GROWTH * max(0, evidence.max()))
    prior = np.eye(len(candidates)) / WEIGHT_SPREAD**2 + 1 / TOTAL_SPREAD**2
    weights = non_negative_weights(gram + prior, score + prior @ np.exp(tempered - np.logaddexp.reduce(tempered)))
    average_z = (problem.weight * problem.factor) @ problem.y / np.sqrt(dispersion * information.sum())
    chance = _chance_to_vary(np.logaddexp.reduce(evidence), average_z)
    weights = chance * np.where(weights < MIN_WEIGHT, 0, weights)

    values = np.zeros_like(candidates[0].values)
    for weight, each in zip(weights, candidates, strict=True):
        values += weight * each.values
    # Precision weights tilt the level towards quiet units where the shape is imperfect, so they count half.
    leverage = problem.factor * np.sqrt(sample.weight * problem.weight)
    leverage /= leverage @ problem.factor
    level, scale = leverage @ (problem.y - problem.factor * values[0]), residuals.scale
    variance = held_out.variance(scale * leverage * (problem.y - problem.factor * (values[0] + level)))
    function = blend(scale * weights, [each.function for each in candidates], scale * level)
    return Stack(function, scale * (values + level), weights, chance, variance)


def _chance_to_vary(log_evidence: float, average_z: float) -> float:
    """Effects tend to differ by about as much as they average. So the more clearly an experiment shows the average,
    the more it counts against differences that it shows only faintly."""
    return float(sigmoid(log_evidence + LOG_ODDS_TO_VARY - 2 * np.log1p(min(average_z**2, CLEAR_Z**2) / 4)))


def _unseen_errors(residuals: Residuals, candidates: Sequence[Candidate]) -> np.ndarray:
    """The R-loss hardly sees errors where one arm is rare. There the scatter between folds stands in for them."""
    sample = residuals.sample
    overlap = sample.propensity.prod(axis=1)
    unseen = sample.weight * (np.average(overlap, weights=sample.weight) - overlap)
    rows = np.flatnonzero(unseen > 1e-9)
    scatter = np.array([jackknife_deviations(each.values[:, rows]) * np.sqrt(unseen[rows]) for each in candidates])
    return np.tensordot(scatter, scatter, ((1, 2), (1, 2)))


def jackknife_deviations(values: np.ndarray) -> np.ndarray:
    """Of the fits without each fold, scaled so that their squares add up to the variance of the fit to all units."""
    folds = values[1:]
    return (folds - folds.mean(axis=0)) * np.sqrt(1 - 1 / len(folds))
