"""LightGBM, set for faint signals and stopped early on a held-out fold."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from uplift_engine.learners.functions import Constant, Function, Rows, Sigmoid, Sum, logit

PATIENCE = 12


@dataclass(frozen=True, eq=False)
class BoostedTrees(Function):
    """The raw score of a model in LightGBM's text format."""

    inputs: Sequence[Function]
    text: str

    @cached_property
    def booster(self) -> Any:
        import lightgbm

        return lightgbm.Booster(model_str=self.text)

    def compute(self, rows: Rows) -> np.ndarray:
        return self.booster.predict(rows.matrix(self.inputs), raw_score=True)


@dataclass(frozen=True)
class Task:
    """One regression. `x` holds the values of `inputs`, and rows in `is_held_out` only say when to stop."""

    inputs: Sequence[Function]
    is_category: Sequence[bool]
    x: np.ndarray
    y: np.ndarray
    weight: np.ndarray
    is_held_out: np.ndarray
    is_binary: bool
    seed: int


@dataclass
class Boosting:
    """The default base of the meta-learners. `options` are LightGBM's parameters."""

    options: dict[str, Any] = field(default_factory=dict)

    def fit(self, task: Task) -> Function:
        import lightgbm

        mean = float(np.average(task.y, weights=task.weight))
        learning = ~task.is_held_out
        if learning.all() or not learning.any() or np.ptp(task.y[learning]) == 0:
            return Constant(mean)
        # A standardised target makes the fit the same in any unit of money.
        scale = 1.0 if task.is_binary else float(task.y.std())
        start = float(logit(np.array(mean))) if task.is_binary else mean
        parameters = self._parameters(task)
        everything = lightgbm.Dataset(
            task.x,
            task.y if task.is_binary else (task.y - mean) / scale,
            weight=task.weight / task.weight.mean(),
            init_score=np.full(len(task.y), start if task.is_binary else 0.0),
            categorical_feature=np.flatnonzero(task.is_category).tolist(),
            params=parameters,
        )
        train, held_out = (everything.subset(np.flatnonzero(rows).tolist()) for rows in (learning, ~learning))
        booster = lightgbm.train(parameters, train, valid_sets=[held_out])
        text = booster.model_to_string().partition("end of trees")[0] + "end of trees\n"
        score = Sum([BoostedTrees(task.inputs, text)], [scale], start)
        return Sigmoid(score) if task.is_binary else score

    def _parameters(self, task: Task) -> dict[str, Any]:
        leaf = int(np.clip(len(task.y) // 100, 5, 200))
        return {
            "objective": "binary" if task.is_binary else "l2",
            "num_iterations": 400,
            "early_stopping_round": PATIENCE,
            "learning_rate": 0.1,
            "num_leaves": 6,
            "min_data_in_leaf": leaf,
            "min_data_per_group": leaf,
            "max_cat_threshold": 64,
            "cat_smooth": 30,
            "max_bin": 63,
            "bin_construct_sample_cnt": 20_000,
            "feature_pre_filter": False,
            "force_col_wise": True,
            "deterministic": True,
            "seed": task.seed % 2**31,
            "verbosity": -1,
        } | self.options
