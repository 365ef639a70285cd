"""Trains any learner on a table."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from uplift_engine.conventions import FOLDS
from uplift_engine.errors import UpliftError
from uplift_engine.learners.explaining import typical_values
from uplift_engine.learners.features import numbers
from uplift_engine.learners.folds import one_blas_thread
from uplift_engine.learners.functions import Constant, Function
from uplift_engine.learners.learner import Fit, Learner, find_learner, require_count
from uplift_engine.learners.model import UpliftModel
from uplift_engine.learners.nuisance import fit_baseline, outcomes_around, with_propensities
from uplift_engine.learners.preparation import Roles, prepare
from uplift_engine.learners.sample import Sample


def train(
    table: pa.Table,
    *,
    features: Sequence[str],
    control: object,
    learner: str | Mapping[str, Any] | Learner = "auto",
    observational: bool = False,
    seed: int = 0,
    cross_fit: bool = False,
    **columns: Any,
) -> UpliftModel:
    """Learns from every row that has an outcome. `uplift_engine.fit` describes the arguments; `columns` are `Roles`."""
    roles = Roles(**columns)
    if cross_fit and roles.fold is None:
        raise UpliftError("cross_fit=True needs `fold`, a column of fold numbers, to know later which rows were where.")
    require_count("seed", seed, 0, 2**31 - 1)
    chosen = find_learner(learner)
    names = list(dict.fromkeys(features))
    sample, labels = prepare(
        table, names, roles, control, observational=observational, seed=seed, max_rows=getattr(chosen, "max_rows", None)
    )
    if observational:
        sample = with_propensities(sample)
    fit = _learn(chosen, sample)
    pending = int(np.isnan(numbers(roles.outcome, table[roles.outcome])).sum())
    typical, typical_effects = typical_values(sample, fit.effects)
    return UpliftModel(
        control=labels[0],
        arms=labels[1:],
        columns=sample.columns,
        effects=fit.effects,
        outcomes=fit.outcomes or outcomes_around(fit_baseline(sample).function, fit.effects, sample),
        variances=fit.variances,
        propensities=sample.propensity_model,
        fold_effects=_fold_effects(chosen, sample, fit) if cross_fit else None,
        typical=typical,
        typical_effects=typical_effects,
        summary={
            "learner": chosen.name,
            "rows": len(table) - pending,
            "rows_without_outcome": pending,
            "rows_used": len(sample),
            "outcome": "binary" if sample.is_binary else "continuous",
            "control_mean": float(np.average(sample.y, weights=sample.weight / sample.probability * (sample.arm == 0))),
            "observational": bool(observational),
            "seed": int(seed),
            "arms": dict(zip(labels[1:], fit.details, strict=False)),
        },
    )


def _learn(learner: Learner, sample: Sample) -> Fit:
    if sample.offered is not None and sample.arm_count > 2:  # the arms have no control in common
        fits = [_learn(learner, sample.contrast(arm)) for arm in sample.treated_arms]
        variances = [each for fit in fits for each in fit.variances or ()]
        return Fit(
            [fit.effects[0] for fit in fits],
            variances=variances if len(variances) == len(fits) else None,
            details=[fit.details[0] if fit.details else {} for fit in fits],
        )
    if sample.columns and np.ptp(sample.y) > 0:
        with one_blas_thread():
            return learner.learn(sample)
    weight = sample.balanced_weight
    means = np.bincount(sample.arm, weight * sample.y) / np.bincount(sample.arm, weight)
    outcomes: list[Function] = [Constant(float(mean)) for mean in means]
    details = [{"chosen": "average effect"} for _ in means[1:]]
    return Fit.of_outcomes(outcomes, details=details)


def _fold_effects(learner: Learner, sample: Sample, fit: Fit) -> list[list[Function]]:
    fitted = fit.fold_effects or {k: _learn(learner, sample.take(sample.fold != k)).effects for k in sample.folds}
    return [fitted.get(fold, fit.effects) for fold in range(FOLDS)]
