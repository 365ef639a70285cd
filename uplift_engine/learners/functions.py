"""Fitted functions of the features.

Every learner hands back a graph of these nodes. They hold numbers and text only, so one
piece of code scores, stores, explains and compiles all models.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

BLOCK_ROWS = 16_384  # keeps a graph's intermediate columns in the cache, and in memory that is reused


class Rows:
    """A block of encoded features, which computes each function once however many others use it."""

    def __init__(self, x: np.ndarray) -> None:
        self.x = x
        self.known: dict[Function, np.ndarray] = {}

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, function: Function) -> np.ndarray:
        if function not in self.known:
            self.known[function] = function.compute(self)
        return self.known[function]

    def matrix(self, functions: Sequence[Function]) -> np.ndarray:
        return np.array([self[function] for function in functions]).reshape(len(functions), len(self)).T


@dataclass(frozen=True, eq=False)
class Function:
    def compute(self, rows: Rows) -> np.ndarray:
        raise NotImplementedError

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return evaluate([self], x)[:, 0]


def evaluate(functions: Sequence[Function], x: np.ndarray, dtype: type = np.float64) -> np.ndarray:
    """One column for each function."""
    values: np.ndarray = np.empty((len(x), len(functions)), dtype, order="F")
    for block in blocks(len(x)):
        rows = Rows(x[block])
        for column, function in enumerate(functions):
            values[block, column] = rows[function]
    return values


def blocks(count: int, size: int = BLOCK_ROWS) -> list[slice]:
    return [slice(start, start + size) for start in range(0, count, size)]


@dataclass(frozen=True, eq=False)
class Feature(Function):
    """A number, or a category's code. NaN where it is missing."""

    index: int

    def compute(self, rows: Rows) -> np.ndarray:
        return np.ascontiguousarray(rows.x[:, self.index], np.float64)


@dataclass(frozen=True, eq=False)
class Constant(Function):
    value: float

    def compute(self, rows: Rows) -> np.ndarray:
        return np.full(len(rows), float(self.value))


@dataclass(frozen=True, eq=False)
class Filled(Function):
    source: Function
    value: float

    def compute(self, rows: Rows) -> np.ndarray:
        return np.where(np.isnan(rows[self.source]), self.value, rows[self.source])


@dataclass(frozen=True, eq=False)
class Sum(Function):
    parts: Sequence[Function]
    weights: Sequence[float]
    offset: float = 0.0

    def compute(self, rows: Rows) -> np.ndarray:
        total = np.full(len(rows), float(self.offset))
        for part, weight in zip(self.parts, self.weights, strict=True):
            total += rows[part] if weight == 1 else weight * rows[part]
        return total


@dataclass(frozen=True, eq=False)
class Product(Function):
    parts: Sequence[Function]

    def compute(self, rows: Rows) -> np.ndarray:
        product = rows[self.parts[0]]
        for part in self.parts[1:]:
            product = product * rows[part]
        return product


@dataclass(frozen=True, eq=False)
class Ratio(Function):
    numerator: Function
    denominator: Function

    def compute(self, rows: Rows) -> np.ndarray:
        return rows[self.numerator] / rows[self.denominator]


@dataclass(frozen=True, eq=False)
class Clip(Function):
    source: Function
    low: float
    high: float

    def compute(self, rows: Rows) -> np.ndarray:
        return np.clip(rows[self.source], self.low, self.high)


@dataclass(frozen=True, eq=False)
class Sigmoid(Function):
    source: Function

    def compute(self, rows: Rows) -> np.ndarray:
        return sigmoid(rows[self.source])


@dataclass(frozen=True, eq=False)
class Exp(Function):
    source: Function

    def compute(self, rows: Rows) -> np.ndarray:
        return np.exp(np.clip(rows[self.source], -40, 40))


@dataclass(frozen=True, eq=False)
class Logit(Function):
    source: Function

    def compute(self, rows: Rows) -> np.ndarray:
        return logit(rows[self.source])


@dataclass(frozen=True, eq=False)
class Bin(Function):
    """0 for a missing value, otherwise one more than the number of edges below the value."""

    source: Function
    edges: np.ndarray

    @property
    def size(self) -> int:
        return len(self.edges) + 2

    def compute(self, rows: Rows) -> np.ndarray:
        return self.of(rows[self.source])

    def of(self, values: np.ndarray) -> np.ndarray:
        values = np.asarray(values, np.float64)
        codes = (values == values).view(np.uint8)
        for edge in self.edges:  # vectorised comparisons beat a branching binary search severalfold
            codes += (values > edge).view(np.uint8)
        return codes


@dataclass(frozen=True, eq=False)
class Lookup(Function):
    bin: Bin
    values: np.ndarray

    def compute(self, rows: Rows) -> np.ndarray:
        return self.values.take(rows[self.bin])


@dataclass(frozen=True, eq=False)
class QuadraticForm(Function):
    inputs: Sequence[Function]
    matrix: np.ndarray

    def compute(self, rows: Rows) -> np.ndarray:
        design = rows.matrix(self.inputs)
        return np.einsum("ij,ij->i", design @ self.matrix, design)


def sigmoid(z: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-np.clip(z, -40, 40)))


def logit(p: np.ndarray) -> np.ndarray:
    p = np.clip(p, 1e-6, 1 - 1e-6)
    return np.log(p / (1 - p))


def combine(terms: Iterable[tuple[float, Function]], offset: float = 0.0) -> Function:
    """A weighted sum, in which lookups on the same bins become one lookup and unused terms go."""
    tables: dict[Bin, np.ndarray] = {}
    weights: dict[Function, float] = {}
    for weight, part in terms:
        if isinstance(part, Constant):
            offset += weight * part.value
        elif weight and isinstance(part, Lookup):
            tables[part.bin] = tables.get(part.bin, 0) + weight * part.values
        elif weight:
            weights[part] = weights.get(part, 0.0) + float(weight)
    weights |= {Lookup(bins, values): 1.0 for bins, values in tables.items()}
    return Sum(list(weights), list(weights.values()), float(offset)) if weights else Constant(float(offset))


def blend(shares: Iterable[float], functions: Sequence[Function], offset: float = 0.0) -> Function:
    """A weighted sum, with sums opened up so that their lookups merge."""
    terms = []
    for share, function in zip(shares, functions, strict=True):
        total = function if isinstance(function, Sum) else Sum([function], [1.0])
        terms += [(share * weight, part) for weight, part in zip(total.weights, total.parts, strict=True)]
        offset += share * total.offset
    return combine(terms, offset)


def average(functions: Sequence[Function]) -> Function:
    return blend([1 / len(functions)] * len(functions), functions)


def difference(first: Function, second: Function) -> Function:
    return combine([(1, first), (-1, second)])


def sources(function: Function) -> list[Function]:
    """The functions that this one is computed from."""
    held = [getattr(function, field.name) for field in fields(function)]
    flat = [item for value in held for item in (value if isinstance(value, list | tuple) else [value])]
    return [item for item in flat if isinstance(item, Function)]


def substitute(function: Function, changes: dict[Function, Function]) -> Function:
    """A copy of the graph with some nodes swapped. Whatever does not depend on them stays shared."""

    def swapped(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [swapped(item) for item in value]
        return substitute(value, changes) if isinstance(value, Function) else value

    if function not in changes:
        state = {field.name: swapped(getattr(function, field.name)) for field in fields(function)}
        touched = any(changes[source] is not source for source in sources(function))
        changes[function] = replace(function, **state) if touched else function
    return changes[function]
