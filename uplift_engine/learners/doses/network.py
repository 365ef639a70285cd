"""The dual network, after Farrell, Liang and Misra.

One network maps the features to a(X) and b(X). A second, whose weights b(X) sets, maps the dose to the response. It is
fitted to the outcome's residual after its own expectation has been taken out, so a confounded dose does not bias it.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from uplift_engine.learners.doses.learner import DoseLearner
from uplift_engine.learners.doses.residuals import Curve, Residuals
from uplift_engine.learners.functions import Function, Rows, average, combine
from uplift_engine.learners.learner import require_choice
from uplift_engine.learners.neural.inputs import network_inputs
from uplift_engine.learners.neural.layers import Network, forward, initial_weights
from uplift_engine.learners.neural.trainer import Batch, NetworkOptions, Parameters, squares, train_by_fold

BENDS = (0.1, 0.35, 0.7)  # where the second network's units start, as shares of the doses' range
# The first network's outputs: a(X), then b(X).
LEVEL, SLOPE, HEIGHT, PACE, STRENGTHS = range(5)
# Units differ mostly in how much they respond and how soon they saturate, and less in the curve's finer shape.
OUTPUT_PENALTIES = np.array([1.0, 10.0, 1.0, 1.0, *[10.0] * len(BENDS)], np.float32)


def response(b: Any, units: Any, share: Any, is_concave: bool) -> Any:
    """A line plus soft minima of the dose's `share` of its range and each unit's bend, which are concave."""
    strengths = _positive(b[:, STRENGTHS:], 0.01) if is_concave else b[:, STRENGTHS:]
    paced = share * _positive(b[:, PACE, None], 4.0)
    bent = (strengths[:, :, None] * _soft_minimum(paced[:, None, :], units[0, :, None], units[1, :, None])).sum(axis=1)
    return b[:, SLOPE, None] * share + 3 * _positive(b[:, HEIGHT, None], 4.0) * bent


def _positive(value: Any, softness: float) -> Any:
    return (value + (value * value + softness) ** 0.5) / 2


def _soft_minimum(value: Any, bend: Any, softness: Any) -> Any:
    return (value + bend - ((value - bend) ** 2 + softness**2 + 1e-4) ** 0.5) / 2


@dataclass(frozen=True, eq=False)
class DoseResponse(Function):
    network: Function
    units: np.ndarray
    share: Function
    is_concave: bool

    def compute(self, rows: Rows) -> np.ndarray:
        return response(rows[self.network], self.units, rows[self.share][:, None], self.is_concave)[:, 0]


@dataclass(frozen=True)
class ResidualLoss:
    is_concave: bool

    def losses(self, parameters: Parameters, batch: Batch) -> tuple[Any, Any]:
        outputs = forward([*parameters["trunk"], *parameters["head"]], batch["x"], True)
        responses = response(outputs, parameters["units"], batch["shares"], self.is_concave)
        loss = (batch["y"] - outputs[:, LEVEL] - (batch["contrast"] * responses).sum(axis=1)) ** 2 / 2
        return loss, loss

    def roughness(self, parameters: Parameters) -> Any:
        return squares((matrix * OUTPUT_PENALTIES**0.5, bias) for matrix, bias in parameters["head"])


@dataclass
class DoseNetwork(NetworkOptions, DoseLearner):
    """With `diminishing_returns`, no unit's marginal effect rises with the dose. It may still fall below zero."""

    diminishing_returns: bool = False

    def check(self) -> None:
        super().check()
        require_choice("diminishing_returns", str(self.diminishing_returns), ("True", "False"))

    def learn_curve(self, residuals: Residuals) -> Curve:
        sample, (low, high) = residuals.sample, residuals.grid[[0, -1]]
        inputs, share = network_inputs(sample), (residuals.dose - low) / (high - low)
        columns = {
            "x": Rows(sample.x)[inputs],
            "y": residuals.y,
            # The response at the dose received, less its mean over the doses that could have been.
            "shares": np.column_stack([share, np.tile(residuals.level_means(share), (len(share), 1))]),
            "contrast": np.column_stack([np.ones(len(share)), -residuals.chances]),
            "weight": sample.weight,
        }

        def start(rng: np.random.Generator) -> Parameters:
            return {
                "trunk": initial_weights(rng, len(inputs.inputs), *[self.width] * self.depth),
                "head": initial_weights(rng, self.width, len(OUTPUT_PENALTIES), last_scale=0.1),
                "units": np.array([BENDS, np.full(len(BENDS), 0.2)]),
            }

        objective = ResidualLoss(self.diminishing_returns)
        share_input = combine([(1 / (high - low), residuals.dose_input)], -low / (high - low))
        folds = {}
        for fold, parameters in train_by_fold(objective, start, columns, sample, self).items():
            first = Network(inputs, [*parameters["trunk"], *parameters["head"]], True)
            second = DoseResponse(first, parameters["units"], share_input, self.diminishing_returns)
            folds[fold] = combine([(residuals.scale, second)])
        return Curve(average(list(folds.values())), folds, {"chosen": "network"})
