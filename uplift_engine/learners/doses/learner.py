"""What every dose learner is, and how one is found by name."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from uplift_engine.errors import UpliftError
from uplift_engine.learners.doses.model import at_doses
from uplift_engine.learners.doses.residuals import Curve, Residuals
from uplift_engine.learners.functions import Product, combine, evaluate
from uplift_engine.learners.learner import LEARNERS, Fit, Learner, find_learner
from uplift_engine.learners.sample import Sample, take_rows

DOSE_LEARNERS = {
    "auto": "uplift_engine.learners.doses.auto:DoseAuto",
    "dose_polynomial": "uplift_engine.learners.doses.polynomial:DosePolynomial",
    "dose_network": "uplift_engine.learners.doses.network:DoseNetwork",
}


@dataclass
class DoseLearner(Learner):
    listed_in = DOSE_LEARNERS

    def learn_curve(self, residuals: Residuals) -> Curve:
        raise NotImplementedError

    def learn(self, sample: Sample) -> Fit:
        raise UpliftError(f"{self.name!r} learns from amounts. Give `dose` in place of `arm` and `control`.")


@dataclass
class Discretised(DoseLearner):
    """A learner for arms, given the higher doses against the lower. Its response is a straight line."""

    learner: Learner

    @property
    def name(self) -> str:
        return self.learner.name

    def learn_curve(self, residuals: Residuals) -> Curve:
        sample = residuals.sample
        is_higher = residuals.level_means(1.0 * sample.arm) > 0.5
        chance = residuals.chances[:, is_higher].sum(axis=1).clip(0.01, 0.99)
        if sample.is_observational:
            higher = combine(zip(1.0 * is_higher, residuals.chance_model, strict=True))
            model = [combine([(-1, higher)], 1), higher]
            sample = replace(sample, propensity=np.column_stack([1 - chance, chance]), propensity_model=model)
        step = sample.weight * (sample.arm - chance)
        gap = float(step @ residuals.residual(residuals.dose) / (step @ (sample.arm - chance)))
        steps = combine([(1 / gap, residuals.dose_input)])
        fit = self.learner.learn(sample)
        folds = {fold: Product([effects[0], steps]) for fold, effects in (fit.fold_effects or {}).items()}
        return Curve(Product([fit.effects[0], steps]), folds, {"chosen": "higher doses against lower"})


def find_dose_learner(choice: str | Mapping[str, Any] | Learner) -> DoseLearner:
    """From a name, a mapping of `name` and options, or a learner itself."""
    learner = find_learner(choice, LEARNERS | DOSE_LEARNERS)
    return learner if isinstance(learner, DoseLearner) else Discretised(learner)


def held_out(residuals: Residuals, curve: Curve) -> np.ndarray:
    """What the curve predicts of each unit's residual, without that unit's fold."""
    sample, predicted = residuals.sample, np.empty(len(residuals.dose))
    doses = residuals.level_means(residuals.dose)
    for fold, effect in curve.folds.items():
        rows = np.flatnonzero(sample.fold == fold)
        x = np.column_stack([take_rows(sample.x, rows), residuals.dose[rows]])
        values = evaluate([effect, *at_doses(effect, residuals.dose_input, doses)], x)
        predicted[rows] = values[:, 0] - (residuals.chances[rows] * values[:, 1:]).sum(axis=1)
    return predicted
