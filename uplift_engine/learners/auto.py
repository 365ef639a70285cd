"""The default learner: candidate models of the effect, weighed and shrunk by their evidence."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from uplift_engine.learners.candidates import (
    Candidate,
    additive_candidate,
    arms_candidate,
    boosted_candidate,
    relative_candidate,
    ridge_candidate,
    search_effect,
    sparse_candidate,
    two_part_candidates,
)
from uplift_engine.learners.functions import Function
from uplift_engine.learners.intervals import effect_variance
from uplift_engine.learners.learner import Fit, Learner
from uplift_engine.learners.nuisance import CrossFit, fit_baseline, outcomes_around
from uplift_engine.learners.residuals import Residuals, residuals_by_arm
from uplift_engine.learners.sample import Sample
from uplift_engine.learners.sparse.search import Search
from uplift_engine.learners.sparse.space import Space
from uplift_engine.learners.stacking import HeldOut, stack

Z_FOR_TREES = 12.0  # trees pay for themselves only with this much held-out evidence
# An effect that explains this share of the residuals has blurred the baseline, so each arm gets a model of its own.
STRONG_EFFECT = 0.1


@dataclass
class Auto(Learner):
    """`max_rows` bounds the effort: larger samples are thinned, keeping rare arms and responses, and reweighted.

    Without `trees` no boosted trees model an effect or an outcome, which keeps the model's SQL short.
    """

    max_rows: int = 400_000
    trees: bool = True

    def learn(self, sample: Sample) -> Fit:
        space = Space.of(sample)
        baseline = fit_baseline(sample, space, self.trees)
        contrasts = [_learn_arm(sample, arm, baseline, space, self.trees) for arm in sample.treated_arms]
        effects, variances, details = (list(each) for each in zip(*contrasts, strict=True))
        return Fit(effects, outcomes_around(baseline.function, effects, sample), variances, details=details)


def _learn_arm(
    sample: Sample, arm: int, baseline: CrossFit, space: Space, may_boost: bool
) -> tuple[Function, Function, dict[str, Any]]:
    """The effect, its variance, and what was chosen."""
    pair = sample.contrast(arm)
    if pair is not sample:
        space = Space.of(pair)
        pooled = replace(baseline, out_of_fold=baseline.out_of_fold[np.isin(sample.arm, (0, arm))])
        baseline = fit_baseline(pair, space, may_boost) if pair.is_observational else pooled
    residuals, candidates = _candidates(pair, baseline, space, may_boost)
    held_out = HeldOut(residuals)
    z = list(map(held_out.z, candidates))
    if may_boost and max(z) > Z_FOR_TREES and (trees := boosted_candidate(residuals, candidates[np.argmax(z)])):
        candidates.append(trees)
        z.append(held_out.z(trees))
    result = stack(residuals, candidates)
    details = {
        "chosen": "stack",
        "candidates": [each.name for each in candidates],
        "weights": {
            each.name: round(float(weight), 3) for each, weight in zip(candidates, result.weights, strict=True)
        },
        "terms": list(dict.fromkeys(term for each in candidates if each.log_evidence > 0 for term in each.terms)),
        "held_out_z": round(max(z), 2),
    }
    return result.function, effect_variance(residuals, result, [sample.chances[0], sample.chances[arm]]), details


def _candidates(pair: Sample, baseline: CrossFit, space: Space, may_boost: bool) -> tuple[Residuals, list[Candidate]]:
    if not pair.is_observational:
        residuals = Residuals.of(pair, baseline.out_of_fold, baseline, space)
        whole = search_effect(residuals)
        if residuals.explained(whole.values()) < STRONG_EFFECT:
            return residuals, _fitted_to_residuals(residuals, whole)
    residuals, arms = residuals_by_arm(pair, baseline, space, may_boost)
    return residuals, [*_fitted_to_residuals(residuals, search_effect(residuals)), arms_candidate(residuals, arms)]


def _fitted_to_residuals(residuals: Residuals, whole: Search) -> list[Candidate]:
    pair = residuals.sample
    candidates = [sparse_candidate(residuals, whole), additive_candidate(residuals), ridge_candidate(residuals)]
    if whole.uses_baseline():
        # The baseline holds part of the effect, so it can crowd out the features that really drive it.
        plain = sparse_candidate(replace(residuals, space=residuals.space.without_baseline()))
        candidates.append(replace(plain, name="sparse_without_baseline"))
    is_positive = bool(np.mean(pair.y < 0) < 0.02 and pair.weight @ pair.y > 0)  # but for a few refunds
    if not pair.is_binary and 0.25 < np.average(pair.y == 0, weights=pair.weight) < 1:
        candidates += two_part_candidates(residuals, is_positive)
    elif is_positive and np.ptp(pair.y) > 0:
        candidates.append(relative_candidate(residuals))
    return candidates
