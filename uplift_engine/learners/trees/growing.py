"""The options that all tree learners share, and the bridge from a sample to the grower."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from uplift_engine.errors import UpliftError
from uplift_engine.learners.functions import evaluate
from uplift_engine.learners.learner import Learner, require_choice, require_count
from uplift_engine.learners.sample import Sample
from uplift_engine.learners.trees import grower
from uplift_engine.learners.trees.fitted import Trees


@dataclass
class TreeLearner(Learner):
    """`min_leaf` counts the units that find the splits. By default it is one in 300 of all units, and at least 5."""

    max_depth: int = 4
    min_leaf: int | None = None
    max_features: int | None = None

    def check(self) -> None:
        require_count("max_depth", self.max_depth, 1, 60)
        for name in ("min_leaf", "max_features"):
            if getattr(self, name) is not None:
                require_count(name, getattr(self, name), 1, 10**9)

    def on_outcomes(self, pair: Sample, criterion: str) -> Growth:
        weight = pair.weight * pair.shares[pair.arm] / pair.probability
        return Growth(self, pair, criterion, weight, weight * pair.y)


def checked_criterion(name: str, is_binary: bool) -> str:
    require_choice("criterion", name, ("kl", "euclidean", "chi_squared", "cts"))
    if name in ("kl", "chi_squared") and not is_binary:
        raise UpliftError(f"The criterion {name!r} needs an outcome of 0 and 1. Use 'euclidean' or 'cts'.")
    return name


@dataclass(frozen=True)
class Growth:
    """One contrast, ready for growing trees. `outcome` is already multiplied by `weight`."""

    options: TreeLearner
    pair: Sample
    criterion: str
    weight: np.ndarray
    outcome: np.ndarray

    @cached_property
    def codes(self) -> np.ndarray:
        return np.ascontiguousarray(evaluate(self.pair.bins, self.pair.x, np.uint8))

    @cached_property
    def _summable(self) -> list[np.ndarray]:
        """Rounded so that sums are exact. Otherwise a tree could split on the rounding errors of its histograms."""
        steps = [2.0 ** (np.frexp(np.abs(values).mean())[1] - 28) for values in (self.weight, self.outcome)]
        return [np.round(values / step) * step for values, step in zip((self.weight, self.outcome), steps, strict=True)]

    def grow(self, rows: np.ndarray, seed: int) -> Trees:
        """A tree whose leaves have no values yet."""
        pair, options, features = self.pair, self.options, len(self.pair.bins)
        min_leaf = options.min_leaf or max(5, len(pair) // 300)
        feature, child, goes_right = grower.grow(
            self.codes.take(rows, axis=0),
            pair.arm.take(rows).astype(np.uint8),
            *(values.take(rows) for values in self._summable),
            np.array([bins.size for bins in pair.bins]),
            np.array(pair.is_category),
            grower.CRITERIA[self.criterion],
            options.max_depth,
            min_leaf,
            max(1, round(min_leaf * pair.shares.min() / 2)),
            min(features, options.max_features or 20 + int(np.sqrt(features))),
            seed,
        )
        return Trees(pair.bins, np.zeros(1, int), feature, child, goes_right, np.zeros(len(child)), np.ones(len(child)))

    def leaves(self, tree: Trees, rows: np.ndarray) -> np.ndarray:
        return grower.find_leaves(self.codes, rows, 0, tree.feature, tree.child, tree.goes_right)

    def sums(self, rows: np.ndarray, nodes: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Units, weight and weighted outcome, by node and arm."""
        cells = 2 * nodes + self.pair.arm.take(rows)
        units, weight, outcome = (
            np.bincount(cells, values, 2 * count).reshape(count, 2)
            for values in (None, self.weight.take(rows), self.outcome.take(rows))
        )
        return units, weight, outcome
