"""Ridge regression, averaged over its penalties by their marginal likelihood."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from uplift_engine.learners.functions import Function, blocks, combine
from uplift_engine.learners.sample import Sample
from uplift_engine.learners.sparse.curves import TINY, ridge_posterior
from uplift_engine.learners.sparse.space import UNITS_AT_ONCE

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


def fit_ridge(
    sample: Sample, columns: Callable[[np.ndarray], np.ndarray], information: np.ndarray, scores: np.ndarray
) -> RidgeFit:
    """`columns` gives some units' standardised columns, as rows. A unit's score is its information times its target."""

    def designs(units: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for rows in (units[block] for block in blocks(len(units), UNITS_AT_ONCE)):
            yield rows, np.vstack([np.ones(len(rows)), *columns(rows)])

    size = 1 + len(columns(np.arange(1)))
    grams, totals = np.zeros((len(sample.folds), size, size)), np.zeros((len(sample.folds), size))
    for place, fold in enumerate(sample.folds):
        for rows, design in designs(np.flatnonzero(sample.fold == fold)):
            grams[place] += (design * information[rows]) @ design.T
            totals[place] += design @ scores[rows]
    gram, total = np.sum(grams, axis=0), np.sum(totals, axis=0)
    fits = [posterior(gram, total), *(posterior(gram - a, total - b) for a, b in zip(grams, totals, strict=True))]
    coefficients = np.array([each for each, _ in fits])
    values = np.hstack([coefficients @ design for _, design in designs(np.arange(len(sample)))])
    return RidgeFit(coefficients, values, fits[0][1])


def posterior(gram: np.ndarray, score: np.ndarray) -> tuple[np.ndarray, float]:
    """The mean of the coefficients, of which the first is free, and the log Bayes factor against no slopes."""
    total = gram[0, 0] + TINY
    centre = gram[0, 1:] / total
    information, axes = np.linalg.eigh(gram[1:, 1:] - np.outer(centre, gram[0, 1:]))
    along = (score[1:] - centre * score[0]) @ axes
    evidence, means = ridge_posterior(along[None], information[None], SIZES / total, LOG_SIZE_PRIOR)
    slopes = axes @ means[0]
    return np.r_[score[0] / total - centre @ slopes, slopes], float(evidence[0])
