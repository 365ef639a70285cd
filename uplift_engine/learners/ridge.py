"""Ridge regression, averaged over its penalties by their marginal likelihood."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from uplift_engine.learners.functions import Function, combine
from uplift_engine.learners.sample import Sample
from uplift_engine.learners.sparse.curves import TINY, normalised

# The prior variance of a slope, in units of the sampling variance of a mean. Smaller ones are likelier.
SIZES = 2.0 ** np.arange(-2, 24)
LOG_SIZE_PRIOR = np.log(SIZES**-0.25 / (SIZES**-0.25).sum())


@dataclass(frozen=True)
class RidgeFit:
    coefficients: np.ndarray  # a row for all units, then one without each fold; the intercept comes first
    values: np.ndarray  # of each row, at every unit
    log_evidence: float  # against no slopes

    def functions(self, columns: Sequence[Function]) -> list[Function]:
        return [combine(zip(row[1:], columns, strict=True), row[0]) for row in self.coefficients]


def fit_ridge(sample: Sample, design: np.ndarray, information: np.ndarray, scores: np.ndarray) -> RidgeFit:
    """`design` has a row for each standardised column. A unit's score is its information times its target."""
    design = np.vstack([np.ones(len(sample), design.dtype), *design])
    grams, totals = [], []
    for fold in sample.folds:
        rows = np.flatnonzero(sample.fold == fold)
        part = design[:, rows].astype(np.float64)
        grams.append((part * information[rows]) @ part.T)
        totals.append(part @ scores[rows])
    gram, total = np.sum(grams, axis=0), np.sum(totals, axis=0)
    fits = [posterior(gram, total), *(posterior(gram - a, total - b) for a, b in zip(grams, totals, strict=True))]
    coefficients = np.array([each for each, _ in fits])
    return RidgeFit(coefficients, (coefficients.astype(design.dtype) @ design).astype(np.float64), fits[0][1])


def posterior(gram: np.ndarray, score: np.ndarray) -> tuple[np.ndarray, float]:
    """The mean of the coefficients, of which the first is free, and the log Bayes factor against no slopes."""
    total = gram[0, 0] + TINY
    centre = gram[0, 1:] / total
    information, axes = np.linalg.eigh(gram[1:, 1:] - np.outer(centre, gram[0, 1:]))
    along, priors = (score[1:] - centre * score[0]) @ axes, SIZES[:, None] / total
    spread = 1 + priors * information.clip(0)
    means = priors / spread * along
    evidence, chances = normalised((means * along - np.log(spread)).sum(axis=1)[None] / 2 + LOG_SIZE_PRIOR)
    slopes = axes @ (chances[0] @ means)
    return np.r_[score[0] / total - centre @ slopes, slopes], float(evidence[0])
