"""One pruned tree, short enough to read as rules."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from uplift_engine.learners.features import Column
from uplift_engine.learners.functions import Bin
from uplift_engine.learners.learner import Fit
from uplift_engine.learners.sample import Sample
from uplift_engine.learners.trees.fitted import Trees
from uplift_engine.learners.trees.growing import Growth, TreeLearner, checked_criterion

PENALTY_PER_SPLIT = 5.0  # in held-out z squared


@dataclass
class UpliftTree(TreeLearner):
    """Grown on three folds, pruned to the splits that the other two confirm, and filled from all five."""

    criterion: str = "euclidean"

    def check(self) -> None:
        super().check()
        checked_criterion(self.criterion, is_binary=True)

    def learn(self, sample: Sample) -> Fit:
        criterion, fit = checked_criterion(self.criterion, sample.is_binary), Fit([])
        defaults: dict[str, Any] = {"max_features": len(sample.columns), "min_leaf": max(20, len(sample) // 50)}
        options = replace(self, **{name: getattr(self, name) or value for name, value in defaults.items()})
        for pair in map(sample.contrast, sample.treated_arms):
            growth, finds = options.on_outcomes(pair, criterion), np.isin(pair.fold, pair.folds[::2])
            tree = growth.grow(np.flatnonzero(finds), pair.seed % 2**31)
            found, confirmed, overall = (_Effects(growth, tree, rows) for rows in (finds, ~finds, finds | True))
            tree = replace(tree, child=_pruned(tree.child, found, confirmed), numerator=overall.effect)
            rules: list[dict[str, Any]] = [
                {"rule": _rule(pair, allowed), "units": int(overall.units[leaf]), "effect": float(overall.effect[leaf])}
                for leaf, allowed in _leaves(tree, 0, {})
            ]
            fit.effects.append(tree)
            fit.details.append({"rules": sorted(rules, key=lambda rule: -rule["effect"])})
        return fit


class _Effects:
    """Each node's difference in means among some units, and its variance."""

    def __init__(self, growth: Growth, tree: Trees, chosen: np.ndarray) -> None:
        pair, rows, count = growth.pair, np.flatnonzero(chosen), len(tree.child)
        leaves, w, y = growth.leaves(tree, rows), growth.weight[rows], pair.y[rows] - pair.y.mean()
        cells = 2 * leaves + pair.arm[rows]
        sums = np.array(
            [np.bincount(cells, each, 2 * count) for each in (None, w, w * y, w * w, w * w * y, (w * y) ** 2)]
        )
        sums = sums.reshape(-1, count, 2)
        for node in np.flatnonzero(tree.child)[::-1]:
            sums[:, node] = sums[:, tree.child[node]] + sums[:, tree.child[node] + 1]
        units, weight = sums[0], sums[1] + 1e-100
        mean = sums[2] / weight
        variance = ((sums[5] - 2 * mean * sums[4] + mean**2 * sums[3]) / weight**2).sum(axis=1)
        if pair.cluster is not None:
            scores = w * (y - mean.ravel()[cells]) * (2 * pair.arm[rows] - 1) / pair.shares[pair.arm[rows]]
            variance *= max(1, np.square(np.bincount(pair.cluster[rows], scores)).sum() / (scores @ scores + 1e-300))
        self.units, self.effect = units.sum(axis=1), mean[:, 1] - mean[:, 0]
        self.variance = np.where(units.min(axis=1) >= 5, variance.clip(0) + 1e-300, np.inf)


def _pruned(child: np.ndarray, found: _Effects, confirmed: _Effects) -> np.ndarray:
    child, worth = child.copy(), np.zeros(len(child))
    for node in np.flatnonzero(child)[::-1]:
        both = slice(child[node], child[node] + 2)
        gap = np.sign(np.diff(found.effect[both])[0]) * np.diff(confirmed.effect[both])[0]
        worth[node] = max(gap, 0) ** 2 / confirmed.variance[both].sum() - PENALTY_PER_SPLIT + worth[both].sum()
        if worth[node] <= 0:
            child[node], worth[node] = 0, 0
    return child


def _leaves(tree: Trees, node: int, allowed: dict[int, np.ndarray]) -> Iterator[tuple[int, dict[int, np.ndarray]]]:
    """Each leaf, with the bins of each feature that lead to it."""
    if not tree.child[node]:
        yield node, allowed
        return
    feature = int(tree.feature[node])
    for side in (0, 1):
        bins = (tree.goes_right[node, : tree.bins[feature].size] == side) & allowed.get(feature, True)
        yield from _leaves(tree, tree.child[node] + side, allowed | {feature: bins})


def _rule(pair: Sample, allowed: dict[int, np.ndarray]) -> str:
    conditions = [
        _condition(pair.columns[index], pair.bins[index], bins, bool(np.isnan(pair.x[:, index]).any()))
        for index, bins in allowed.items()
    ]
    return " and ".join(conditions) or "everyone"


def _condition(column: Column, bins: Bin, allowed: np.ndarray, has_missing: bool) -> str:
    name, known = column.name, np.flatnonzero(allowed[1:])
    if not len(known):
        return f"{name} is null"
    if len(known) == len(allowed) - 1:
        return f"{name} is not null"
    if column.levels is None:
        low = [f"{name} > {bins.edges[known[0] - 1]:.10g}"] if known[0] else []
        high = [f"{name} <= {bins.edges[known[-1]]:.10g}"] if known[-1] < len(bins.edges) else []
        text = " and ".join(low + high)
    else:
        listed = [level for level, inside in zip(column.levels, allowed[1:], strict=False) if inside != allowed[-1]]
        text = f"{name} {'not in' if allowed[-1] else 'in'} ({', '.join(map(repr, listed))})"
    return f"({text} or {name} is null)" if allowed[0] and has_missing else text
