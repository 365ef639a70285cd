"""A trained network as nodes of the graph of functions. Training runs the same arithmetic on JAX's arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from uplift_engine.learners.functions import Function, Rows

Weights = Sequence[tuple[Any, Any]]  # each layer's matrix and bias


@dataclass(frozen=True, eq=False)
class Interpolated(Function):
    """Straight lines through the knots, level beyond them, and 0 for a missing value."""

    source: Function
    knots: np.ndarray
    values: np.ndarray

    def compute(self, rows: Rows) -> np.ndarray:
        return np.nan_to_num(np.interp(rows[self.source], self.knots, self.values), copy=False)


@dataclass(frozen=True, eq=False)
class Joined(Function):
    """A matrix with a column for each input. Only a `Network` reads it."""

    inputs: Sequence[Function]

    def compute(self, rows: Rows) -> np.ndarray:
        return rows.matrix(self.inputs)


@dataclass(frozen=True, eq=False)
class Network(Function):
    """A matrix, from the matrix `source`. The last layer is linear if `ends_linear`."""

    source: Function
    weights: Weights
    ends_linear: bool

    def compute(self, rows: Rows) -> np.ndarray:
        return forward(self.weights, rows[self.source], self.ends_linear)


@dataclass(frozen=True, eq=False)
class Output(Function):
    network: Function
    index: int

    def compute(self, rows: Rows) -> np.ndarray:
        return rows[self.network][:, self.index]


def forward(weights: Weights, values: Any, ends_linear: bool) -> Any:
    for depth, (matrix, bias) in enumerate(weights, start=1):
        values = values @ matrix + bias
        if depth < len(weights) or not ends_linear:
            # Shaped like SiLU, in operators that NumPy and JAX share.
            values = values * (0.5 + 0.5 * values / (1 + values * values) ** 0.5)
    return values


def initial_weights(rng: np.random.Generator, *sizes: int, last_scale: float = 1.0) -> list[tuple[Any, Any]]:
    scales = [1.0] * (len(sizes) - 2) + [last_scale]
    return [
        (rng.normal(0, scale / np.sqrt(inputs), (inputs, outputs)), np.zeros(outputs))
        for inputs, outputs, scale in zip(sizes, sizes[1:], scales, strict=False)
    ]
