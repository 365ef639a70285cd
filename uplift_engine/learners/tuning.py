"""What the meta-learners share: their bases, and a randomised search over the bases' options."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from uplift_engine.errors import UpliftError
from uplift_engine.learners.functions import evaluate
from uplift_engine.learners.learner import Fit, Learner, require_count
from uplift_engine.learners.nuisance import fit_baseline
from uplift_engine.learners.regression import Base, DefaultBase, find_base
from uplift_engine.learners.sample import Sample

DEFAULT_SPACE = {
    "num_leaves": [2, 3, 4, 6, 10, 16, 31],
    "learning_rate": [0.03, 0.06, 0.1],
    "min_data_in_leaf": [20, 50, 100, 300, 1000],
    "feature_fraction": [0.5, 0.8, 1.0],
    "extra_trees": [False, True],
}


@dataclass
class MetaLearner(Learner):
    """`base` models outcomes, and `effect_base` any later stage, by default the same unless it is a classifier.

    `search` draws that many settings of the bases from `search_space`, and keeps the best by cross-validated R-loss.
    """

    base: Any = None
    effect_base: Any = None
    search: int = 0
    search_space: Mapping[str, Any] | None = None

    def learn_with(self, sample: Sample, base: Base, effect_base: Base) -> Fit:
        raise NotImplementedError

    def check(self) -> None:
        require_count("search", self.search, 0, 1000)
        base, _ = self._bases({})
        if self.search and not self.search_space and not isinstance(base, DefaultBase):
            raise UpliftError(
                "A search over your own base needs `search_space`: its options, each with a list of values."
            )

    def learn(self, sample: Sample) -> Fit:
        if not self.search:
            return self.learn_with(sample, *self._bases({}))
        from sklearn.model_selection import ParameterSampler

        try:
            drawn = ParameterSampler(dict(self.search_space or DEFAULT_SPACE), self.search, random_state=sample.seed)
            settings: list[dict[str, Any]] = [{}, *drawn]
        except TypeError as error:
            raise UpliftError(f"`search_space` maps options to lists of values. {error}") from error
        residual = sample.y - fit_baseline(sample).out_of_fold
        best = min(settings, key=lambda options: self._loss(sample, residual, options))
        chosen = {"searched": len(settings), "options": {name: repr(value) for name, value in best.items()}}
        return replace(self.learn_with(sample, *self._bases(best)), details=[chosen] * len(sample.treated_arms))

    def _bases(self, options: Mapping[str, Any]) -> tuple[Base, Base]:
        base = find_base(self.base).with_options(options)
        return base, find_base(self.effect_base) if self.effect_base is not None or base.is_classifier else base

    def _loss(self, sample: Sample, residual: np.ndarray, options: Mapping[str, Any]) -> float:
        arm_residual = (np.eye(sample.arm_count)[sample.arm] - sample.propensity)[:, 1:]
        loss = 0.0
        for held_out in (sample.fold == fold for fold in sample.folds):
            effects = self.learn_with(sample.take(~held_out), *self._bases(options)).effects
            expected = (arm_residual[held_out] * evaluate(effects, sample.x[held_out])).sum(axis=1)
            loss += sample.weight[held_out] @ (residual[held_out] - expected) ** 2
        return loss
