"""Honest forests: each tree finds its splits on some units and its effects on others."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from uplift_engine.learners.functions import Function, Product, combine, difference
from uplift_engine.learners.learner import Fit, require_count
from uplift_engine.learners.nuisance import ROUNDS, CrossFit, fit_baseline, outcomes_around
from uplift_engine.learners.sample import Sample
from uplift_engine.learners.sparse.search import Problem, Search
from uplift_engine.learners.sparse.space import Space
from uplift_engine.learners.trees.fitted import ForestVariance, Trees
from uplift_engine.learners.trees.growing import Growth, TreeLearner, checked_criterion

BAG_SIZE = 4
BIAS_SHARE = 0.5  # of the squared distance between two models, since either may be the one that is off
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

    def grow_forest(self, growth: Growth, rule: LeafRule) -> tuple[Trees, Trees]:
        """Twice the same trees. Leaves are filled from every unit that found no split, or from the bag's alone.

        The first is more precise, and the second shows how the effects vary between half-samples.
        """
        pair = growth.pair
        prior = PRIOR_WEIGHT * np.array(rule(*growth.sums(np.arange(len(pair)), np.zeros(len(pair), int), 1)))
        group = np.arange(len(pair)) if pair.cluster is None else pair.cluster
        group_count = group.max() + 1

        def filled(shape: Trees, sums: np.ndarray) -> Trees:
            numerator, denominator = np.array(rule(*sums)) + prior
            return replace(shape, numerator=numerator, denominator=denominator)

        def bag(seed: np.random.SeedSequence) -> list[tuple[Trees, Trees]]:
            rng, trees = np.random.default_rng(seed), []
            is_in_bag = rng.integers(0, 2, group_count, bool)[group]
            inside, outside = np.flatnonzero(is_in_bag), np.flatnonzero(~is_in_bag)
            for _ in range(BAG_SIZE):
                finds = rng.integers(0, 2, group_count, bool)[group[inside]]
                shape = growth.grow(inside.compress(finds), int(rng.integers(2**31)))
                own, others = (
                    np.array(growth.sums(rows, growth.leaves(shape, rows), len(shape.child)))
                    for rows in (inside.compress(~finds), outside)
                )
                trees.append((filled(shape, own + others), filled(shape, own)))
            return trees

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            bags = pool.map(bag, np.random.SeedSequence(pair.seed).spawn(-(-self.trees // BAG_SIZE)))
            precise, bagged = zip(*(tree for trees in bags for tree in trees), strict=True)
        return Trees.joined(precise), Trees.joined(bagged)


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
        return Fit([self.grow_forest(self.on_outcomes(pair, criterion), _difference_in_means)[0] for pair in pairs])


@dataclass
class CausalForest(Forest):
    """Splits on the effect after centring outcome and treatment on their predictions. Gives pointwise intervals."""

    def learn(self, sample: Sample) -> Fit:
        baseline = fit_baseline(sample)
        effects: list[Function] = []
        variances: list[Function] = []
        for pair in map(sample.contrast, sample.treated_arms):
            residual = pair.y - (baseline if pair is sample else fit_baseline(pair)).out_of_fold
            weighted = pair.weight * pair.arm_residual
            growth = Growth(self, pair, "r_loss", weighted * pair.arm_residual, weighted * residual)
            precise, bagged = self.grow_forest(growth, _residual_regression)
            bias = difference(precise, _sparse_effect(pair, residual, baseline))
            effects.append(precise)
            variances.append(combine([(1, ForestVariance(bagged, BAG_SIZE)), (BIAS_SHARE, Product([bias, bias]))]))
        return Fit(effects, outcomes_around(baseline.function, effects, sample), variances)


def _sparse_effect(pair: Sample, residual: np.ndarray, baseline: CrossFit) -> Function:
    """Leaves flatten a steep effect, and no bootstrap sees that. The distance from a model without leaves does."""
    scale = float(residual.std()) or 1.0
    space = Space.of(pair).with_baseline(baseline.function, baseline.function(pair.x), baseline.curves)
    search = Search(space, Problem(residual / scale, pair.weight, pair.arm_residual, cluster=pair.cluster)).grow(ROUNDS)
    return combine([(scale, search.model.function())])


def _difference_in_means(units: np.ndarray, weight: np.ndarray, outcome: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A leaf counts by how evenly it holds both arms, and not at all without one of them."""
    means, evenness = outcome / (weight + 1e-300), units.prod(axis=1) / units.sum(axis=1).clip(1) ** 2
    return evenness * (means[:, 1] - means[:, 0]), evenness


def _residual_regression(units: np.ndarray, weight: np.ndarray, outcome: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    size = units.sum(axis=1).clip(1)
    return outcome.sum(axis=1) / size, weight.sum(axis=1) / size
