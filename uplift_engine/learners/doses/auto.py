"""The default for doses: a spline for each unit, or one for all where held-out folds show no difference."""

from dataclasses import dataclass, replace

import numpy as np

from uplift_engine.learners.doses.learner import DoseLearner, held_out
from uplift_engine.learners.doses.polynomial import DosePolynomial
from uplift_engine.learners.doses.residuals import Curve, Residuals

Z_TO_VARY = 1.25  # of the held-out gain over one response for all; a single term then needs a t of about 3


@dataclass
class DoseAuto(DoseLearner):
    """No network takes part, so the model is the same with and without the `neural` extra."""

    max_rows: int = 400_000

    def learn_curve(self, residuals: Residuals) -> Curve:
        splines = DosePolynomial()
        shapes = splines.shapes(residuals, least_pieces=2)
        for_all = splines.fitted(replace(residuals, space=replace(residuals.space, features=[])), shapes)
        if not _is_better(residuals, splines.fitted(residuals, shapes), for_all):
            return for_all
        return splines.fitted(residuals, splines.shapes(residuals, splines.degree))


def _is_better(residuals: Residuals, curve: Curve, rival: Curve) -> bool:
    if not curve.details["terms"]:
        return False
    sample, y = residuals.sample, residuals.scale * residuals.y
    gains = sample.weight * ((y - held_out(residuals, rival)) ** 2 - (y - held_out(residuals, curve)) ** 2)
    gains = gains if sample.cluster is None else np.bincount(sample.cluster, gains)
    return bool(gains.sum() > Z_TO_VARY * np.linalg.norm(gains))
