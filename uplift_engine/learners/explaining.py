"""Which features move a model's predicted effects: in general, and for one unit."""

from collections.abc import Sequence

import numpy as np

from uplift_engine.learners.functions import Function, evaluate
from uplift_engine.learners.sample import Sample, take_rows

QUANTILES = 1_000
_ROWS_FOR_QUANTILES = 5_000
_STAND_INS = 16


def typical_values(sample: Sample, effects: Sequence[Function]) -> tuple[np.ndarray, np.ndarray]:
    """Quantiles of each feature and of each effect among the training units. No unit's row can be read from them."""
    weight = sample.weight[: 20 * _ROWS_FOR_QUANTILES].cumsum()
    x = take_rows(sample.x, np.searchsorted(weight, _midpoints(_ROWS_FOR_QUANTILES) * weight[-1]))
    places = (_midpoints(QUANTILES) * len(x)).astype(int)
    return np.sort(x, axis=0)[places], np.sort(evaluate(effects, x), axis=0)[places]


def importance(effects: Sequence[Function], x: np.ndarray) -> np.ndarray:
    """By feature and arm, the share of the squared change in effects when units swap that feature among them."""
    own, rng = evaluate(effects, x), np.random.default_rng(0)
    change = np.zeros((x.shape[1], len(effects)))
    for index in range(x.shape[1]):
        change[index] = np.mean((own - _replaced(effects, x, index, rng.permutation(x[:, index]))) ** 2, axis=0)
    return change / np.maximum(change.sum(axis=0), 1e-300)


def contributions(effects: Sequence[Function], x: np.ndarray, typical: np.ndarray) -> np.ndarray:
    """By unit, arm and feature, how far the effect lies above what typical values of that feature would give."""
    own, result = evaluate(effects, x), np.zeros((len(x), len(effects), x.shape[1]))
    for index, column in enumerate(typical[(_midpoints(_STAND_INS) * len(typical)).astype(int)].T):
        for value, count in zip(*np.unique(column, return_counts=True), strict=True):
            result[:, :, index] += (own - _replaced(effects, x, index, value)) * count / _STAND_INS
    return result


def _replaced(effects: Sequence[Function], x: np.ndarray, index: int, values: np.ndarray | float) -> np.ndarray:
    changed = x.copy(order="F")
    changed[:, index] = values
    return evaluate(effects, changed)


def _midpoints(count: int) -> np.ndarray:
    return (np.arange(count) + 0.5) / count
