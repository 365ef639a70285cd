"""The default learner: candidates cross-fitted on the R-loss, stacked, and calibrated."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from uplift_engine.learners.candidates import (
    Residuals,
    boosted_candidate,
    ridge_candidate,
    search_effect,
    sparse_candidate,
    two_part_candidate,
)
from uplift_engine.learners.learner import Fit, Learner, require_count
from uplift_engine.learners.links import IDENTITY
from uplift_engine.learners.nuisance import CrossFit, cross_fit, fit_baseline, outcomes_around, outlier_share
from uplift_engine.learners.sample import Sample
from uplift_engine.learners.sparse.search import Problem, Search
from uplift_engine.learners.sparse.space import Space
from uplift_engine.learners.stacking import Stack, held_out_z, stack

# Trees pay for themselves only with this much held-out evidence, or this many rows.
Z_FOR_TREES = 12.0
ROWS_FOR_TREES = 150_000
# An effect that explains this share of the residuals has blurred the baseline, which is then fitted again.
STRONG_EFFECT = 0.1


@dataclass
class Auto(Learner):
    """`max_rows` bounds the effort: larger samples are thinned, keeping rare arms and responses, and reweighted.

    Without `trees` no boosted candidate is tried, which keeps the model's SQL short.
    """

    max_rows: int = 400_000
    trees: bool = True

    def check(self) -> None:
        require_count("max_rows", self.max_rows, 1_000, 10**8)

    def learn(self, sample: Sample) -> Fit:
        space = Space.of(sample)
        baseline = fit_baseline(sample, replace(space))  # a copy, so that what the search caches is freed with it
        stacks, details = zip(
            *(_learn_arm(sample, arm, baseline, space, self.trees) for arm in range(1, sample.arm_count)), strict=True
        )
        effects = [each.function for each in stacks]
        return Fit(
            effects,
            outcomes_around(baseline.function, effects, sample),
            fold_effects={fold: [each.folds.get(fold, each.function) for each in stacks] for fold in sample.folds},
            details=list(details),
        )


def _learn_arm(
    sample: Sample, arm: int, baseline: CrossFit, space: Space, may_boost: bool
) -> tuple[Stack, dict[str, Any]]:
    pair = sample.contrast(arm)
    if pair is not sample:
        space = Space.of(pair)
        pooled = replace(baseline, out_of_fold=baseline.out_of_fold[np.isin(sample.arm, (0, arm))])
        baseline = fit_baseline(pair, space) if pair.is_observational else pooled
    residuals = _residuals(pair, baseline.out_of_fold, baseline, space)
    whole = search_effect(residuals)
    if residuals.explained(whole.values()) > STRONG_EFFECT:
        sharper = _sharper_baseline(pair, residuals.scale * whole.values(), space)
        residuals = _residuals(pair, sharper, baseline, space)
        whole = search_effect(residuals)
    candidates = [sparse_candidate(residuals, whole), ridge_candidate(residuals)]
    if whole.leans_on_baseline():
        # The baseline holds part of the effect, so it can crowd out the features that really drive it.
        plain = sparse_candidate(replace(residuals, space=residuals.space.without_baseline()))
        candidates.append(replace(plain, name="sparse_without_baseline"))
    if not pair.is_binary and 0.25 < np.average(pair.y == 0, weights=pair.weight) < 1:
        candidates.append(two_part_candidate(residuals))
    best = max(candidates, key=lambda each: held_out_z(residuals, each.out_of_fold))
    z = held_out_z(residuals, best.out_of_fold)
    if may_boost and (z > Z_FOR_TREES or len(pair) > ROWS_FOR_TREES) and (trees := boosted_candidate(residuals, best)):
        candidates.append(trees)
        z = max(z, held_out_z(residuals, trees.out_of_fold))
    result = stack(residuals, candidates)
    return result, {
        "chosen": "stack" if any(result.weights.values()) else "average effect",
        "candidates": [each.name for each in candidates],
        "weights": result.weights,
        "terms": list(dict.fromkeys(term for each in candidates for term in each.terms)),
        "held_out_z": round(z, 2),
    }


def _residuals(pair: Sample, expected: np.ndarray, baseline: CrossFit, space: Space) -> Residuals:
    """Units whose outcome is less noisy weigh more. A floor keeps any from dominating."""
    missed = pair.y - expected
    missed -= np.average(missed, weights=pair.weight)
    scale = float(missed.std()) or 1.0
    space = space.with_baseline(baseline.function, baseline.out_of_fold, baseline.curves)
    outliers = 0.0 if pair.is_binary else outlier_share(pair.y)
    ones = np.ones(len(pair))
    if pair.is_binary:
        variance = expected.clip(0, 1) * (1 - expected.clip(0, 1))
    else:
        size = np.minimum(np.abs(missed), np.quantile(np.abs(missed), 1 - outliers / 4)) / scale
        variance = Search(space, Problem(size, pair.weight, ones, cluster=pair.cluster)).grow(1).values().clip(0) ** 2
    weight = pair.weight / (variance + 0.2 * variance.mean() + 1e-12)
    problem = Problem(
        missed / scale, weight / weight.mean(), pair.arm - pair.propensity[:, 1], IDENTITY, outliers, pair.cluster
    )
    return Residuals(pair, space, problem, scale, baseline)


def _sharper_baseline(pair: Sample, effect: np.ndarray, space: Space) -> np.ndarray:
    """Models the outcome without treatment, which is simpler than that of the arms mixed, and adds the effect back."""
    untreated = cross_fit(pair, pair.y - pair.arm * effect, pair.weight, False, space)
    return untreated.out_of_fold + pair.propensity[:, 1] * effect
