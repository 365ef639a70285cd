"""Regression with every feature interacted with the arm, and robust standard errors by the delta method."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from uplift_engine.errors import UpliftError
from uplift_engine.learners.functions import (
    Constant,
    Filled,
    Function,
    Product,
    QuadraticForm,
    Rows,
    Sum,
    blocks,
    combine,
)
from uplift_engine.learners.learner import Fit, Learner, require_choice
from uplift_engine.learners.links import IDENTITY, LOGIT, Link
from uplift_engine.learners.sample import Sample

LINKS = {"identity": IDENTITY, "logit": LOGIT}
MIN_UNITS_PER_LEVEL = 10  # in every arm; a rarer level joins the commonest
MAX_TERMS = 2_000


@dataclass
class Linear(Learner):
    """One regression for each arm. Errors are HC3, or clustered where there are clusters."""

    link: str = "identity"

    def check(self) -> None:
        require_choice("link", self.link, LINKS)

    def learn(self, sample: Sample) -> Fit:
        link = LINKS[self.link]
        if link is LOGIT and not sample.is_binary:
            raise UpliftError("The logit link needs an outcome of 0 and 1. Use the identity link.")
        arms = [sample.take(sample.arm == arm) for arm in range(sample.arm_count)]
        names, terms, scales = _terms(sample, arms)
        cluster_count = 0 if sample.cluster is None else sample.cluster.max() + 1
        fits = [_regress(part, sample.shares[arm], terms, link, cluster_count) for arm, part in enumerate(arms)]
        outcomes = [link.function(combine(zip(fit.coefficients, terms, strict=True))) for fit in fits]
        variances: list[Function] = []
        details = []
        for fit, outcome in zip(fits[1:], outcomes[1:], strict=True):
            shared = fit.cluster_influence.T @ fits[0].cluster_influence
            covariance = fit.covariance + fits[0].covariance - shared - shared.T
            if link is IDENTITY:
                variances.append(QuadraticForm(terms, covariance))
            else:
                slopes = [Product([chance, combine([(-1, chance)], 1)]) for chance in (outcome, outcomes[0])]
                joint = np.block([[fit.covariance, -shared], [-shared.T, fits[0].covariance]])
                variances.append(QuadraticForm([Product([slope, term]) for slope in slopes for term in terms], joint))
            estimates, errors = fit.coefficients - fits[0].coefficients, np.sqrt(covariance.diagonal().clip(0))
            rows = zip(names, (estimates / scales).tolist(), (errors / scales).tolist(), strict=True)
            details.append({"coefficients": [{"term": name, "estimate": value, "se": se} for name, value, se in rows]})
        return Fit.of_outcomes(outcomes, variances=variances, details=details)


@dataclass(frozen=True)
class _Regression:
    coefficients: np.ndarray
    covariance: np.ndarray
    cluster_influence: np.ndarray


def _blocks(sample: Sample, terms: Sequence[Function]) -> Iterator[tuple[slice, np.ndarray]]:
    return ((rows, Rows(sample.x[rows]).matrix(terms)) for rows in blocks(len(sample)))


def _terms(sample: Sample, arms: Sequence[Sample]) -> tuple[list[str], list[Function], np.ndarray]:
    """The columns that every arm can estimate. Numbers are centred, so the intercept is the effect at their means."""
    if len(sample.design) > MAX_TERMS:
        raise UpliftError(f"'linear' takes {MAX_TERMS:,} numbers and levels, not {len(sample.design):,}. Use 'auto'.")
    entries: list[tuple[str, Function, float]] = [("intercept", Constant(1.0), 1.0)]
    for name, term in sample.design.items():
        if isinstance(term, Filled) and (scale := float(term(sample.x).std())):
            entries.append((name, Sum([term], [1 / scale], -term.value / scale), scale))
    numbers = len(entries)
    entries += [(name, term, 1.0) for name, term in sample.design.items() if not isinstance(term, Filled)]
    grams = np.array([sum(x.T @ x for _, x in _blocks(arm, [entry[1] for entry in entries])) for arm in arms])
    counts = grams[:, 0, :]
    levels = [i for i in np.argsort(counts.sum(axis=0), kind="stable") if i >= numbers]
    # The commonest level comes last and is dropped as the reference, once too little is left beside it.
    kept, sizes = [], np.einsum("aii->ai", grams).copy()
    for index in [*range(numbers), *levels]:
        left = grams[:, index, index]
        if (left > (1e-9 * sizes[:, index] if index < numbers else MIN_UNITS_PER_LEVEL - 1)).all():
            kept.append(index)
            grams = grams - grams[:, :, [index]] * grams[:, [index], :] / left[:, None, None]
    if (smallest := min(map(len, arms))) < 2 * len(kept):
        raise UpliftError(f"'linear' has {len(kept)} terms and an arm has only {smallest} units. Use fewer features.")
    names, terms, scales = zip(*(entries[index] for index in sorted(kept)), strict=True)
    return list(names), list(terms), np.array(scales)


def _regress(arm: Sample, share: float, terms: Sequence[Function], link: Link, cluster_count: int) -> _Regression:
    weight, coefficients = arm.weight * share / arm.probability, np.zeros(len(terms))
    # A faint penalty keeps logits finite in a level where nobody converts.
    penalty = np.eye(len(terms)) * (0.0 if link is IDENTITY else 1e-2)
    for _ in range(1 if link is IDENTITY else 30):
        curvature: Any = penalty
        score = -penalty @ coefficients
        for rows, x in _blocks(arm, terms):
            mean = link.mean(x @ coefficients)
            curvature = curvature + (x.T * (weight[rows] * link.slope(mean))) @ x
            score += x.T @ (weight[rows] * (arm.y[rows] - mean))
        bread = np.linalg.inv(curvature)
        coefficients += (step := bread @ score)
        if np.abs(step).max() < 1e-7:
            break
    covariance, by_cluster = np.zeros_like(bread), np.zeros((cluster_count, len(terms)))
    for rows, x in _blocks(arm, terms):
        mean, pull = link.mean(x @ coefficients), x @ bread * weight[rows, None]
        leverage = np.einsum("ij,ij->i", pull, x) * link.slope(mean)
        influence = pull * ((arm.y[rows] - mean) / (1 - leverage.clip(0, 0.99)))[:, None]
        if arm.cluster is None:
            covariance += influence.T @ influence
        else:
            np.add.at(by_cluster, arm.cluster[rows], influence)
    if arm.cluster is not None:
        clusters = len(np.unique(arm.cluster))
        by_cluster *= np.sqrt(clusters / (clusters - 1))
    return _Regression(coefficients, covariance + by_cluster.T @ by_cluster, by_cluster)
