"""Double machine learning for a dose: what the features leave unexplained of the dose and of the outcome."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from uplift_engine.errors import UpliftError
from uplift_engine.learners.doses.grid import nearest_level
from uplift_engine.learners.doses.preparation import MIN_UNITS, DoseRoles, DoseSample, prepare_doses
from uplift_engine.learners.functions import Constant, Exp, Feature, Function, Product, Ratio, combine, evaluate
from uplift_engine.learners.neural.inputs import normal_score
from uplift_engine.learners.nuisance import CrossFit, cross_fit
from uplift_engine.learners.sample import Sample
from uplift_engine.learners.sparse.space import Space

MIN_FREE_VARIANCE = 0.02  # of the dose's, once the features have explained what they can


@dataclass(frozen=True)
class Curve:
    """A learner's result. Its functions read the dose as one more feature, after the last."""

    effect: Function  # any level will do: only differences between doses are used
    folds: Mapping[int, Function]  # each fitted without its fold
    details: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Residuals:
    sample: Sample  # its two arms are the lower and the higher doses
    dose: np.ndarray
    grid: np.ndarray
    sampling_weight: np.ndarray
    chance_model: Sequence[Function]  # of each level of the grid
    chances: np.ndarray  # the same, out of fold
    baseline: CrossFit  # the outcome, at whichever dose such units get
    space: Space

    @cached_property
    def dose_input(self) -> Function:
        return Feature(len(self.sample.columns))

    @cached_property
    def level(self) -> np.ndarray:
        return nearest_level(self.grid, self.dose)

    @cached_property
    def scale(self) -> float:
        """The noise that one row brings to a weighted mean, by which the network's penalties are measured."""
        return float((self.sampling_weight * (self.sample.y - self.baseline.out_of_fold)).std()) or 1.0

    @cached_property
    def effective_units(self) -> float:
        """As many as would tell as much unsampled. A sample that keeps rare responses is worth more than its rows."""
        squares = self.sampling_weight * self.y**2
        return float(len(squares) * squares.sum() / (self.sampling_weight @ squares or 1))

    @cached_property
    def y(self) -> np.ndarray:
        """The outcome's residual, over `scale`."""
        return (self.sample.y - self.baseline.out_of_fold) / self.scale

    def level_means(self, values: np.ndarray) -> np.ndarray:
        sizes = np.bincount(self.level, self.sampling_weight, len(self.grid))
        return np.bincount(self.level, self.sampling_weight * values, len(self.grid)) / np.where(sizes > 0, sizes, 1)

    def residual(self, values: np.ndarray) -> np.ndarray:
        """A function of the dose, less what the features lead one to expect of it."""
        return values - self.chances @ self.level_means(values)


def residualise(prepared: DoseSample) -> Residuals:
    sample, dose, stratum, grid, sampling_weight = prepared
    space, level = Space.of(sample), nearest_level(grid, dose)
    if sample.is_observational:
        chance_model, chances = _chances(sample, dose, level, len(grid), space)
    else:
        shares = np.bincount(level, sample.weight, len(grid)) / sample.weight.sum()
        chance_model, chances = [Constant(float(share)) for share in shares], np.tile(shares, (len(sample), 1))
    baseline = cross_fit(sample, sample.y, sample.weight, sample.is_binary, space)
    if stratum.any():  # what sets the strata apart is noise to a learner
        missed, sizes = sample.y - baseline.out_of_fold, np.bincount(stratum, sample.weight)
        offsets = np.bincount(stratum, sample.weight * missed)[stratum] / sizes[stratum]
        baseline = replace(baseline, out_of_fold=baseline.out_of_fold + offsets)
    return Residuals(sample, dose, grid, sampling_weight, chance_model, chances, baseline, space)


def _chances(
    sample: Sample, dose: np.ndarray, level: np.ndarray, levels: int, space: Space
) -> tuple[list[Function], np.ndarray]:
    """A multinomial logit of the level on a cubic in the expected dose, which calibrates that cross-fitted model."""
    from sklearn.linear_model import LogisticRegression

    expected = cross_fit(sample, dose, sample.weight, False, space)
    free, whole = np.cov([dose - expected.out_of_fold, dose], aweights=sample.weight).diagonal()
    if free < MIN_FREE_VARIANCE * whole:
        raise UpliftError(
            "The features all but determine the dose, so its effect cannot be told from theirs. "
            "Remove any feature that the dose caused, or vary the dose at random."
        )
    score = normal_score(Feature(0), expected.out_of_fold)

    def powers(source: Function) -> list[Function]:
        return [Product([source] * power + [Constant(3.0 ** (1 - power))]) for power in (1, 2, 3)]

    index = expected.out_of_fold[:, None]
    logit = LogisticRegression(max_iter=200, tol=1e-3).fit(evaluate(powers(score), index), level, sample.weight)
    slopes, intercepts = np.zeros((levels, 3)), np.full(levels, -np.inf)
    fitted = logit.classes_[-len(logit.coef_) :]  # of two classes, only the second has coefficients
    intercepts[logit.classes_] = 0.0
    slopes[fitted], intercepts[fitted] = logit.coef_, logit.intercept_

    def chances(terms: list[Function]) -> list[Function]:
        lines = zip(slopes, intercepts.clip(-40), strict=True)
        odds = [Exp(combine(zip(slope, terms, strict=True), intercept)) for slope, intercept in lines]
        total = combine((1, each) for each in odds)
        return [Ratio(each, total) for each in odds]

    return chances(powers(replace(score, source=expected.function))), evaluate(chances(powers(score)), index)


def cross_fitted_residuals(
    table: pa.Table, features: Sequence[str], roles: DoseRoles, placebo: str | None, seed: int
) -> dict[str, np.ndarray]:
    """What the checks test: the `_fit` and `_residual` of the dose, the outcome and any placebo, and each `draw`."""
    carried = [placebo] if placebo else []
    sample, dose, *_ = prepare_doses(table, [*features, *carried], roles, observational=True, seed=seed, max_rows=None)
    targets = {"dose": dose, "outcome": sample.y} | ({"placebo": sample.x[:, -1]} if placebo else {})
    sample = replace(sample, columns=sample.columns[: len(features)], x=sample.x[:, : len(features)])
    found = {"draw": np.arange(len(sample)) if sample.cluster is None else sample.cluster}
    for name, values in targets.items():
        known, fit = ~np.isnan(values), np.full(len(sample), np.nan)
        if known.sum() >= MIN_UNITS:
            part = sample.take(known)
            is_binary = bool(np.isin(values[known], (0, 1)).all())
            fit[known] = cross_fit(part, values[known], part.weight, is_binary, Space.of(part)).out_of_fold
        found |= {f"{name}_fit": fit, f"{name}_residual": values - fit}
    return found
