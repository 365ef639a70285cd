"""Trains dose learners on a table."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from uplift_engine.conventions import FOLDS
from uplift_engine.learners.doses.learner import find_dose_learner, held_out
from uplift_engine.learners.doses.model import DoseModel, against_lowest
from uplift_engine.learners.doses.polynomial import DosePolynomial
from uplift_engine.learners.doses.preparation import DoseRoles, prepare_doses
from uplift_engine.learners.doses.residuals import residualise
from uplift_engine.learners.explaining import typical_values
from uplift_engine.learners.learner import Learner, require_count
from uplift_engine.learners.nuisance import cross_fit


def train_doses(
    table: pa.Table,
    features: Sequence[str],
    roles: DoseRoles,
    learners: Sequence[str | Mapping[str, Any] | Learner],
    *,
    observational: bool = False,
    seed: int = 0,
    evaluates_own_units: bool = False,
    grid: np.ndarray | None = None,
) -> Iterator[DoseModel]:
    """A model for each learner. They share one grid, and one fit of what the features say of dose and outcome.

    On its own training units a baseline has absorbed some of the dose's effect, which would shrink measured effects.
    With `evaluates_own_units` it is fitted again, to the outcome less the first learner's response.
    A given `grid` replaces the table's own, so that models of parts of an experiment answer for the same doses.
    """
    require_count("seed", seed, 0, 2**31 - 1)
    chosen = [find_dose_learner(learner) for learner in learners]
    prepared = prepare_doses(
        table,
        list(dict.fromkeys(features)),
        roles,
        observational=observational,
        seed=seed,
        max_rows=getattr(chosen[0], "max_rows", None),
        grid=grid,
    )
    residuals = residualise(prepared)
    sample, grid, baseline = residuals.sample, residuals.grid, residuals.baseline
    for position, learner in enumerate(chosen):
        can_learn = isinstance(learner, DosePolynomial) or (sample.columns and np.ptp(sample.y) > 0)
        curve = (learner if can_learn else DosePolynomial()).learn_curve(residuals)
        if evaluates_own_units and position == 0 and sample.columns:
            baseline = cross_fit(sample, sample.y - held_out(residuals, curve), sample.weight, False, residuals.space)
        typical, typical_effects = typical_values(sample, against_lowest(curve.effect, residuals.dose_input, grid))
        yield DoseModel(
            doses=grid,
            shares=np.average(residuals.chances, axis=0, weights=sample.weight),
            columns=sample.columns,
            dose_input=residuals.dose_input,
            effect=curve.effect,
            fold_effects=[curve.folds.get(fold, curve.effect) for fold in range(FOLDS)],
            baseline=baseline.function,
            chances=residuals.chance_model,
            summary={
                "learner": learner.name,
                "rows": len(table),
                "rows_used": len(sample),
                "outcome": "binary" if sample.is_binary else "continuous",
                "observational": observational,
                "control_mean": float(np.average(sample.y, weights=sample.weight * (residuals.level == 0))),
                "seed": seed,
                "dose": curve.details,
            },
            typical=typical,
            typical_effects=typical_effects,
        )
