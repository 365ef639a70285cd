"""Which features move a model's predicted effects: in general, and for one unit."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import product

import numpy as np

from uplift_engine.learners.functions import Feature, Function, Rows, blocks, evaluate, sources
from uplift_engine.learners.sample import Sample, take_rows

QUANTILES = 1_000
_ROWS_FOR_QUANTILES = 5_000
_BACKGROUND_UNITS = 16


def typical_values(sample: Sample, effects: Sequence[Function]) -> tuple[np.ndarray, np.ndarray]:
    """Quantiles of each feature and of each effect among the training units. No unit's row can be read from them."""
    weight = sample.weight[: 20 * _ROWS_FOR_QUANTILES].cumsum()
    x = take_rows(sample.x, np.searchsorted(weight, _midpoints(_ROWS_FOR_QUANTILES) * weight[-1]))
    places = (_midpoints(QUANTILES) * len(x)).astype(int)
    return np.sort(x, axis=0)[places].astype(float), np.sort(evaluate(effects, x), axis=0)[places]


def importance(effects: Sequence[Function], x: np.ndarray) -> np.ndarray:
    """By feature and arm, the share of the squared change in effects when units swap that feature among them."""
    change, shuffled = np.zeros((x.shape[1], len(effects))), np.random.default_rng(0).permuted(x, axis=0)
    for block in blocks(len(x)):
        rows = _EditableRows(effects, x[block])
        own = rows.matrix(effects)
        for index in rows.readers:
            rows.set_feature(index, shuffled[block, index])
            change[index] += np.square(own - rows.matrix(effects)).sum(axis=0)
            rows.set_feature(index, x[block, index])
    return change / np.maximum(change.sum(axis=0), 1e-300)


def shapley_values(effects: Sequence[Function], x: np.ndarray, typical: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By unit, arm and feature, against a background of typical units; and each arm's mean effect on those.

    A unit becomes each background unit one feature at a time, and returns in the same order. The two ways together
    are exact where no more than two features interact, and an unbiased sample of the orders elsewhere.
    """
    rng, values = np.random.default_rng(0), np.zeros((len(x), len(effects), x.shape[1]))
    background = rng.permuted(typical[(_midpoints(_BACKGROUND_UNITS) * len(typical)).astype(int)], axis=0)
    orders = [rng.permutation(x.shape[1]) for _ in background]
    for block in blocks(len(x)):
        rows = _EditableRows(effects, x[block])
        before = rows.matrix(effects)
        for unit, order in zip(background, orders, strict=True):
            for (sign, goal), index in product([(-1, unit), (1, x[block].T)], filter(rows.readers.get, order)):
                rows.set_feature(index, goal[index])
                after = rows.matrix(effects)
                values[block, :, index] += sign * (after - before)
                before = after
    return values / (2 * len(background)), evaluate(effects, background).mean(axis=0)


class _EditableRows(Rows):
    """After an edit, only the functions that depend on the edited feature are computed again."""

    def __init__(self, functions: Sequence[Function], x: np.ndarray) -> None:
        super().__init__(x.copy(order="F"))
        self.readers: dict[int, list[Function]] = defaultdict(list)

        @cache
        def features_of(function: Function) -> set[int]:
            own = {function.index} if isinstance(function, Feature) else set()
            for index in (read := own.union(*map(features_of, sources(function)))):
                self.readers[index].append(function)
            return read

        for function in functions:
            features_of(function)

    def set_feature(self, index: int, values: np.ndarray | float) -> None:
        self.x[:, index] = values
        for function in self.readers[index]:
            self.known.pop(function, None)


def _midpoints(count: int) -> np.ndarray:
    return (np.arange(count) + 0.5) / count
