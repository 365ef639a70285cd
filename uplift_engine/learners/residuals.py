"""One contrast in Robinson's form: outcome residual = effect * treatment residual + noise."""

from dataclasses import dataclass

import numpy as np

from uplift_engine.learners.arms import fit_arm_outcomes
from uplift_engine.learners.blending import convex_weights
from uplift_engine.learners.functions import Function, evaluate
from uplift_engine.learners.links import IDENTITY
from uplift_engine.learners.nuisance import CrossFit, outlier_share
from uplift_engine.learners.sample import Sample
from uplift_engine.learners.sparse.curves import TINY
from uplift_engine.learners.sparse.search import Problem, Search
from uplift_engine.learners.sparse.space import Space

WEAK_OVERLAP = 0.25  # as a share of the overlap of the units that tell most


@dataclass(frozen=True)
class Residuals:
    sample: Sample
    plain_space: Space
    space: Space  # with the predicted outcome as a feature, and its model's curves as likely shapes
    problem: Problem
    scale: float  # of the outcome, by which its residuals were divided
    baseline: CrossFit  # the predicted outcome that effects may depend on

    @classmethod
    def of(cls, pair: Sample, expected: np.ndarray, baseline: CrossFit, space: Space) -> Residuals:
        """Units whose outcome is less noisy weigh more. A floor keeps any from dominating."""
        missed = pair.y - expected
        missed -= np.average(missed, weights=pair.weight)
        scale = float(missed.std()) or 1.0
        informed = space.with_baseline(baseline.function, baseline.out_of_fold, baseline.curves)
        outliers = 0.0 if pair.is_binary else outlier_share(pair.y)
        if pair.is_binary:
            variance = expected.clip(0, 1) * (1 - expected.clip(0, 1))
        else:
            size = np.minimum(np.abs(missed), np.quantile(np.abs(missed), 1 - outliers / 4)) / scale
            sizes = Problem(size, pair.weight, np.ones(len(pair)), cluster=pair.cluster)
            variance = Search(informed, sizes).grow(1).values().clip(0) ** 2
        weight = pair.weight / (variance + 0.2 * variance.mean() + 1e-12)
        weight *= _overlap_weight(pair)
        problem = Problem(missed / scale, weight / weight.mean(), pair.arm_residual, IDENTITY, outliers, pair.cluster)
        return cls(pair, space, informed, problem, scale, baseline)

    def explained(self, effect: np.ndarray) -> float:
        y, weight = self.problem.y, self.problem.weight
        return float(1 - weight @ (y - self.problem.factor * effect) ** 2 / (weight @ y**2 + TINY))


def _overlap_weight(pair: Sample) -> np.ndarray:
    """Where one arm is all but absent, the R-loss reads an error of the predicted outcome as a far larger effect."""
    overlap = pair.propensity.prod(axis=1)
    return np.minimum(1, overlap / (WEAK_OVERLAP * np.average(overlap, weights=pair.weight * overlap)))


@dataclass(frozen=True)
class ArmOutcomes:
    control: Function
    treated: Function
    effects: np.ndarray  # at every unit: a row for the functions' difference, then one for that without each fold


def residuals_by_arm(pair: Sample, pooled: CrossFit, space: Space, may_boost: bool) -> tuple[Residuals, ArmOutcomes]:
    """The outcome of both arms together mixes in the effect and the propensity, so each arm's own is simpler.

    For the same reason effects may depend on the control's predicted outcome here, and not on the pooled one.
    """
    fits = fit_arm_outcomes(pair, may_boost)
    by_arm = [[fit.function, *(fit.folds.get(fold, fit.function) for fold in pair.folds)] for fit in fits]
    control, treated = np.split(evaluate([*by_arm[0], *by_arm[1]], pair.x).T, 2)
    untreated, effect = pair.held_out(control[1:]), pair.held_out((treated - control)[1:])
    expected = np.array([untreated + pair.propensity[:, 1] * effect, pooled.out_of_fold])
    shares = convex_weights(pair.y - pair.arm_residual * effect - expected, pair.weight)
    baseline = CrossFit(fits[0].function, untreated, [curve for fit in fits for curve in fit.curves])
    residuals = Residuals.of(pair, shares @ expected, baseline, space)
    return residuals, ArmOutcomes(fits[0].function, fits[1].function, treated - control)
