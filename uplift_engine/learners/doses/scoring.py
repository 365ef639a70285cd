"""Each unit at each dose of the grid, in the long form that the dose queries read."""

from typing import Any

import numpy as np
import pyarrow as pa

from uplift_engine.learners.doses.grid import OUTSIDE, nearest_level
from uplift_engine.learners.doses.model import DoseModel, at_doses
from uplift_engine.learners.functions import evaluate
from uplift_engine.learners.sample import take_rows

# Each of these, or a quarter of the dose's share of all units if that is less.
MIN_PROBABILITY = 0.005  # bounds the weight of one residual
MIN_SUPPORT = 0.0005  # a smooth response carries over to doses that such units seldom got, but no further
NO_FOLD = -1


def grid_rows(
    model: DoseModel, x: np.ndarray, dose: np.ndarray, outcome: np.ndarray, fold: np.ndarray, design: np.ndarray | None
) -> dict[str, Any]:
    """Columns that hold all units at the lowest dose, then all at the next, and so on.

    `dose` and `outcome` are NaN for an audience. `fold` is NO_FOLD for units that the model did not learn from; the
    others' expected outcomes come from the fit without their fold. `design` overrides the model's probabilities.
    """
    doses = model.doses
    level, chances = nearest_level(doses, dose), evaluate(model.chances, x)
    effects = evaluate(model.effects(doses), x)
    held_out, received = effects.copy(order="F"), np.zeros(len(x))
    for number, effect in [(NO_FOLD, model.effect), *enumerate(model.fold_effects)]:
        rows = np.flatnonzero((fold == number) & ~np.isnan(dose))
        given = np.column_stack([take_rows(x, rows), dose[rows]])
        values = evaluate(
            [effect, *at_doses(effect, model.dose_input, doses[:1] if number == NO_FOLD else doses)], given
        )
        received[rows] = values[:, 0] - values[:, 1]
        if number != NO_FOLD:
            held_out[rows] = values[:, 1:] - values[:, 1:2]
    expected = model.outcomes(x, held_out)
    probability = chances if design is None else design
    floor = np.minimum(MIN_PROBABILITY, model.shares / 4)
    is_other = ((level[:, None] != np.arange(len(doses))) | (level == OUTSIDE)[:, None]).ravel("F")
    return {
        "level": np.repeat(np.arange(len(doses), dtype=np.int32), len(x)),
        "dose": np.repeat(doses, len(x)),
        "effect": effects.ravel("F"),
        "marginal_effect": model.slopes(x, doses).ravel("F"),
        "held_out_effect": held_out.ravel("F"),
        "expected_outcome": expected.ravel("F"),
        "probability": probability.ravel("F"),
        "is_supported": (chances >= np.minimum(MIN_SUPPORT, model.shares / 4)).ravel("F"),
        "received_probability": pa.array(np.maximum(probability, floor).ravel("F"), mask=is_other),
        "residual": pa.array(np.tile(outcome - expected[:, 0] - received, len(doses)), mask=is_other),
    }
