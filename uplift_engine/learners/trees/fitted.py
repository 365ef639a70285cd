"""Grown trees as functions of the features."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from uplift_engine.learners.functions import Bin, Function, Rows


@dataclass(frozen=True, eq=False)
class Trees(Function):
    """The sum of the reached leaves' numerators over the sum of their denominators. Nodes of all trees share arrays."""

    bins: Sequence[Bin]
    roots: np.ndarray
    feature: np.ndarray
    child: np.ndarray  # the first of two, or 0 in a leaf
    goes_right: np.ndarray  # by node and bin
    numerator: np.ndarray
    denominator: np.ndarray

    @classmethod
    def joined(cls, trees: Sequence[Trees]) -> Trees:
        roots = np.cumsum([0, *(len(tree.child) for tree in trees[:-1])])
        child = [np.where(tree.child, tree.child + root, 0) for tree, root in zip(trees, roots, strict=True)]
        names = ("feature", "goes_right", "numerator", "denominator")
        arrays = {name: np.concatenate([getattr(tree, name) for tree in trees]) for name in names}
        return cls(trees[0].bins, roots, child=np.concatenate(child).astype(np.int32), **arrays)

    def leaves(self, rows: Rows) -> Iterator[np.ndarray]:
        from uplift_engine.learners.trees.grower import find_leaves

        codes, everyone = np.ascontiguousarray(rows.matrix(self.bins)), np.arange(len(rows))
        for root in self.roots:
            yield find_leaves(codes, everyone, root, self.feature, self.child, self.goes_right)

    def compute(self, rows: Rows) -> np.ndarray:
        above, below = np.zeros(len(rows)), np.zeros(len(rows))
        for leaves in self.leaves(rows):
            above += self.numerator.take(leaves)
            below += self.denominator.take(leaves)
        return above / below


@dataclass(frozen=True, eq=False)
class ForestVariance(Function):
    """The bootstrap of little bags: trees of one bag share a half-sample, so bags differ by sampling noise."""

    forest: Trees
    bag_size: int

    def compute(self, rows: Rows) -> np.ndarray:
        from scipy.special import erfcx

        forest, effect, size = self.forest, rows[self.forest], self.bag_size
        bags = len(forest.roots) // size
        between, squares, slope, bag = np.zeros((4, len(rows)))
        for number, leaves in enumerate(forest.leaves(rows), start=1):
            denominator = forest.denominator.take(leaves)
            moment = forest.numerator.take(leaves) - effect * denominator
            bag += moment / size
            squares += moment**2 / (bags * size)
            slope += denominator / (bags * size)
            if number % size == 0:
                between += bag**2 / bags
                bag[:] = 0
        within = (squares - between) / (size - 1)
        # The difference can be negative by chance, so it gives way to its mean under a flat prior above zero.
        estimate, error = between - within, np.maximum(between, within) * np.sqrt(2 / bags) + 1e-300
        variance = estimate + error * np.sqrt(2 / np.pi) / erfcx(-estimate / error / np.sqrt(2))
        return (variance + between / bags) / slope**2  # the second term is the noise of having finitely many trees
