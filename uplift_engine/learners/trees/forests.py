"""Honest forests: each tree finds its splits on some units and its effects on others."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from uplift_engine.learners.functions import Function
from uplift_engine.learners.learner import Fit, require_count
from uplift_engine.learners.nuisance import fit_baseline, outcomes_around
from uplift_engine.learners.sample import Sample
from uplift_engine.learners.trees.fitted import ForestVariance, Trees
from uplift_engine.learners.trees.growing import Growth, TreeLearner, checked_criterion

BAG_SIZE = 4
PRIOR_WEIGHT = 1e-6  # of the average effect in every leaf, which decides only where all reached leaves are empty

# From a tree's sums by node and arm (units, weight, weighted outcome), its numerators and denominators.
LeafRule = Callable[[np.ndarray, np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


@dataclass
class Forest(TreeLearner):
    max_depth: int = 20
    trees: int = 200

    def check(self) -> None:
        super().check()
        require_count("trees", self.trees, 2 * BAG_SIZE, 10_000)

    def grow_forest(self, growth: Growth, rule: LeafRule) -> Trees:
        pair = growth.pair
        overall = rule(*growth.sums(np.arange(len(pair)), np.zeros(len(pair), int), 1))
        group = np.arange(len(pair)) if pair.cluster is None else pair.cluster

        def bag(seed: np.random.SeedSequence) -> list[Trees]:
            rng, trees = np.random.default_rng(seed), []
            half = np.flatnonzero(rng.integers(0, 2, group.max() + 1, bool)[group])
            for _ in range(BAG_SIZE):
                splits = rng.integers(0, 2, group.max() + 1, bool)[group[half]]
                shape = growth.grow(half[splits], int(rng.integers(2**31)))
                sums = growth.sums(half[~splits], growth.leaves(shape, half[~splits]), len(shape.child))
                above, below = np.array(rule(*sums)) + PRIOR_WEIGHT * np.array(overall)
                trees.append(replace(shape, numerator=above, denominator=below))
            return trees

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            bags = pool.map(bag, np.random.SeedSequence(pair.seed).spawn(-(-self.trees // BAG_SIZE)))
            return Trees.joined([tree for trees in bags for tree in trees])


@dataclass
class UpliftForest(Forest):
    """Splits where the arms' outcomes diverge most. The criterion is KL for 0/1 outcomes, else Euclidean."""

    criterion: str | None = None

    def check(self) -> None:
        super().check()
        checked_criterion(self.criterion or "kl", is_binary=True)

    def learn(self, sample: Sample) -> Fit:
        criterion = checked_criterion(self.criterion or ("kl" if sample.is_binary else "euclidean"), sample.is_binary)
        pairs = map(sample.contrast, sample.treated_arms)
        return Fit([self.grow_forest(self.on_outcomes(pair, criterion), _difference_in_means) for pair in pairs])


@dataclass
class CausalForest(Forest):
    """Splits on the effect after centring outcome and treatment on their predictions. Gives pointwise intervals."""

    def learn(self, sample: Sample) -> Fit:
        baseline, forests = fit_baseline(sample), []
        for pair in map(sample.contrast, sample.treated_arms):
            residual = pair.y - (baseline if pair is sample else fit_baseline(pair)).out_of_fold
            surprise = pair.arm - pair.propensity[:, 1]
            growth = Growth(self, pair, "r_loss", pair.weight * surprise**2, pair.weight * surprise * residual)
            forests.append(self.grow_forest(growth, _residual_regression))
        effects: list[Function] = list(forests)
        variances: list[Function] = [ForestVariance(forest, BAG_SIZE) for forest in forests]
        return Fit(effects, outcomes_around(baseline.function, effects, sample), variances)


def _difference_in_means(units: np.ndarray, weight: np.ndarray, outcome: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A leaf counts by how evenly it holds both arms, and not at all without one of them."""
    means, evenness = outcome / (weight + 1e-300), units.prod(axis=1) / units.sum(axis=1).clip(1) ** 2
    return evenness * (means[:, 1] - means[:, 0]), evenness


def _residual_regression(units: np.ndarray, weight: np.ndarray, outcome: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    size = units.sum(axis=1).clip(1)
    return outcome.sum(axis=1) / size, weight.sum(axis=1) / size
