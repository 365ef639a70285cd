"""The default for doses: the spline and the network, weighed by their errors on held-out folds."""

from dataclasses import dataclass, replace

import numpy as np

from uplift_engine.learners.doses.learner import DoseLearner
from uplift_engine.learners.doses.model import at_doses
from uplift_engine.learners.doses.network import DoseNetwork
from uplift_engine.learners.doses.polynomial import DosePolynomial
from uplift_engine.learners.doses.residuals import Curve, Residuals
from uplift_engine.learners.functions import combine, evaluate
from uplift_engine.learners.learner import require_count
from uplift_engine.learners.neural.trainer import is_installed
from uplift_engine.learners.sample import take_rows

UNITS_FOR_NETWORK = 3_000
Z_TO_VARY = 1.25  # of the held-out gain over one response for all; a single term then needs a t of about 3


@dataclass
class DoseAuto(DoseLearner):
    """The network takes part where the `neural` extra is installed and the spline has found that units differ."""

    max_rows: int = 400_000

    def check(self) -> None:
        require_count("max_rows", self.max_rows, 1_000, 10**8)

    def learn_curve(self, residuals: Residuals) -> Curve:
        spline = DosePolynomial().learn_curve(residuals)
        if not spline.details["terms"]:
            return spline
        for_all = DosePolynomial().learn_curve(replace(residuals, space=replace(residuals.space, features=[])))
        by_spline, sample = _held_out(residuals, spline), residuals.sample
        missed = residuals.scale * residuals.y - by_spline
        gains = sample.weight * ((missed + by_spline - _held_out(residuals, for_all)) ** 2 - missed**2)
        gains = gains if sample.cluster is None else np.bincount(sample.cluster, gains)
        if gains.sum() < Z_TO_VARY * np.linalg.norm(gains):
            return for_all
        if len(sample) < UNITS_FOR_NETWORK or not is_installed():
            return spline
        network = DoseNetwork().learn_curve(residuals)
        by_network = _held_out(residuals, network)
        gap = sample.weight * (by_network - by_spline)
        part = float(np.clip(gap @ missed / (gap @ (by_network - by_spline) + 1e-300), 0, 1))
        return Curve(
            combine([(1 - part, spline.effect), (part, network.effect)]),
            {k: combine([(1 - part, spline.folds[k]), (part, network.folds[k])]) for k in spline.folds},
            spline.details | {"chosen": "stack", "weights": {"dose_polynomial": 1 - part, "dose_network": part}},
        )


def _held_out(residuals: Residuals, curve: Curve) -> np.ndarray:
    """What the curve predicts of each unit's residual, without that unit's fold."""
    sample, predicted = residuals.sample, np.empty(len(residuals.dose))
    doses = residuals.level_means(residuals.dose)
    for fold, effect in curve.folds.items():
        rows = np.flatnonzero(sample.fold == fold)
        x = np.column_stack([take_rows(sample.x, rows), residuals.dose[rows]])
        values = evaluate([effect, *at_doses(effect, residuals.dose_input, doses)], x)
        predicted[rows] = values[:, 0] - (residuals.chances[rows] * values[:, 1:]).sum(axis=1)
    return predicted
