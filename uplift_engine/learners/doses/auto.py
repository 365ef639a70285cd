"""The default for doses: the spline and the network, weighed by their errors on held-out folds."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from uplift_engine.learners.doses.learner import DoseLearner, held_out
from uplift_engine.learners.doses.network import DoseNetwork
from uplift_engine.learners.doses.polynomial import DosePolynomial
from uplift_engine.learners.doses.residuals import Curve, Residuals
from uplift_engine.learners.functions import combine
from uplift_engine.learners.learner import require_count
from uplift_engine.learners.neural.trainer import is_installed

UNITS_FOR_NETWORK = 3_000
Z_TO_VARY = 1.25  # of the held-out gain over one response for all; a single term then needs a t of about 3


@dataclass
class DoseAuto(DoseLearner):
    """The network takes part where the `neural` extra is installed and the spline has found that units differ."""

    max_rows: int = 400_000

    def check(self) -> None:
        require_count("max_rows", self.max_rows, 1_000, 10**8)

    def learn_curve(self, residuals: Residuals) -> Curve:
        splines = DosePolynomial()
        shapes = splines.shapes(residuals, least_pieces=2)
        for_all = splines.fitted(replace(residuals, space=replace(residuals.space, features=[])), shapes)
        if not _is_better(residuals, splines.fitted(residuals, shapes), for_all):
            return for_all
        has_network = len(residuals.dose) >= UNITS_FOR_NETWORK and is_installed()
        with ThreadPoolExecutor() as pool:  # the network leaves a core idle while it compiles
            training = pool.submit(DoseNetwork().learn_curve, residuals) if has_network else None
            spline = splines.fitted(residuals, splines.shapes(residuals, splines.degree))
            if training is None:
                return spline
            by_spline, network = held_out(residuals, spline), training.result()
        gap = held_out(residuals, network) - by_spline
        weighted, missed = residuals.sample.weight * gap, residuals.scale * residuals.y - by_spline
        part = float(np.clip(weighted @ missed / (weighted @ gap + 1e-300), 0, 1))
        return Curve(
            combine([(1 - part, spline.effect), (part, network.effect)]),
            {k: combine([(1 - part, spline.folds[k]), (part, network.folds[k])]) for k in spline.folds},
            spline.details | {"chosen": "stack", "weights": {"dose_polynomial": 1 - part, "dose_network": part}},
        )


def _is_better(residuals: Residuals, curve: Curve, rival: Curve) -> bool:
    if not curve.details["terms"]:
        return False
    sample, y = residuals.sample, residuals.scale * residuals.y
    gains = sample.weight * ((y - held_out(residuals, rival)) ** 2 - (y - held_out(residuals, curve)) ** 2)
    gains = gains if sample.cluster is None else np.bincount(sample.cluster, gains)
    return bool(gains.sum() > Z_TO_VARY * np.linalg.norm(gains))
