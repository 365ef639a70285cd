"""LightGBM, set for faint signals and stopped early on a held-out fold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import numpy as np

from uplift_engine.errors import UpliftError
from uplift_engine.learners.calibration import platt_scaling
from uplift_engine.learners.functions import Constant, Function, Rows, Sigmoid, Sum, combine, logit, sigmoid

_CORRECTING = {"num_leaves": 8, "learning_rate": 0.12, "early_stopping_round": 8, "num_iterations": 200}
# The objectives whose raw score is a logit, and those whose raw score is the prediction itself.
_CLASSIFYING = ("binary", "cross_entropy", "xentropy")
_REGRESSING = ("regression", "l2", "mse", "rmse", "regression_l2", "regression_l1", "l1", "mae", "huber", "fair")
# These tilt or stretch probabilities, which an effect needs as they are.
_DISTORTING = ("is_unbalance", "scale_pos_weight", "pos_bagging_fraction", "neg_bagging_fraction", "sigmoid")
MIN_GAIN = 4.0  # in held-out log likelihood, times two


@dataclass(frozen=True, eq=False)
class BoostedTrees(Function):
    """The raw score of a model in LightGBM's text format."""

    inputs: Sequence[Function]
    text: str

    @classmethod
    def of(cls, inputs: Sequence[Function], booster: Any) -> BoostedTrees:
        # What follows the trees describes the machine's settings, which must not change a model's bytes.
        return cls(inputs, booster.model_to_string().partition("end of trees")[0] + "end of trees\n")

    @cached_property
    def booster(self) -> Any:
        import lightgbm

        return lightgbm.Booster(model_str=self.text)

    def compute(self, rows: Rows) -> np.ndarray:
        return self.booster.predict(rows.matrix(self.inputs), raw_score=True)


@dataclass(frozen=True)
class Task:
    """One regression. `x` holds the values of `inputs`."""

    inputs: Sequence[Function]
    is_category: Sequence[bool]
    x: np.ndarray
    y: np.ndarray
    weight: np.ndarray
    fold: np.ndarray
    is_binary: bool
    seed: int


def known_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Under their main names. LightGBM itself would ignore a misspelt option, or let a default beat an alias."""
    if not options:
        return {}
    from lightgbm.basic import _ConfigAliases

    main = {alias: name for name, aliases in _ConfigAliases._get_all_param_aliases().items() for alias in aliases}
    if unknown := [name for name in options if name not in main]:
        raise UpliftError(f"LightGBM has no option {unknown[0]!r}. To use another base, name its class in `estimator`.")
    known = {main[name]: value for name, value in options.items()}
    changes_scale = {
        "objective": known.get("objective", "l2") not in _CLASSIFYING + _REGRESSING,
        "boosting": known.get("boosting") in ("rf", "random_forest"),
        "reg_sqrt": known.get("reg_sqrt"),
    }
    if refused := [name for name, does in changes_scale.items() if does]:
        raise UpliftError(
            f"The default base adds its trees to a mean, so it cannot take `{refused[0]}: {known[refused[0]]}`. "
            "Put `estimator: lightgbm.LGBMRegressor` beside that option."
        )
    return {name: value for name, value in known.items() if name not in _DISTORTING}


def boost(task: Task, options: Mapping[str, Any], calibrate: bool = False) -> Function:
    """The expected `y`. `options` are LightGBM's parameters. One fold says when to stop, and calibrates."""
    from scipy.optimize import brentq

    mean, held_out = float(np.average(task.y, weights=task.weight)), task.fold == task.fold.min()
    if held_out.all() or np.ptp(task.y[~held_out]) == 0:
        return Constant(mean)
    start = float(logit(np.array(mean))) if task.is_binary else mean
    trees = _Trainer(task, options).train(np.full(len(task.y), start), held_out)[0]
    if not task.is_binary:
        return Sum(trees.parts, trees.weights, start)
    if not calibrate:
        return Sigmoid(Sum(trees.parts, [1.0], start))
    scores = cast(BoostedTrees, trees.parts[0]).booster.predict(task.x, raw_score=True)
    slope = float(platt_scaling(sigmoid(start + scores[held_out]), task.y[held_out], task.weight[held_out])[1])
    # The level comes from all rows: one fold's would put its noise into every effect.
    level = brentq(lambda level: task.weight @ (task.y - sigmoid(level + slope * scores)), -1e3, 1e3)
    return Sigmoid(Sum(trees.parts, [slope], level))


def boost_remainder(task: Task, starts: Mapping[int, np.ndarray]) -> dict[int, Function] | None:
    """For each fold, trees that learn from the others what its start (in logits, if binary) has missed.

    None when the first fold gains nothing, which costs only a few trees to find out.
    """
    trainer = _Trainer(task, _CORRECTING)
    corrections: dict[int, Function] = {}
    for fold, start in starts.items():
        held_out = task.fold == fold
        trees, loss = trainer.train(start, held_out)
        if not corrections and np.count_nonzero(task.weight[held_out]) * trainer.gain(start, held_out, loss) < MIN_GAIN:
            return None
        corrections[fold] = combine([(1, trees)])
    return corrections


class _Trainer:
    def __init__(self, task: Task, options: Mapping[str, Any]) -> None:
        import lightgbm

        self.task, self.parameters = task, _defaults(task) | _for_task(task, options)
        # A standardised target makes the fit the same in any unit of money.
        self.scale = 1.0 if task.is_binary else float(task.y.std()) or 1.0
        self.data = lightgbm.Dataset(
            task.x,
            task.y if task.is_binary else np.zeros(len(task.y)),
            weight=task.weight / task.weight.mean(),
            categorical_feature=np.flatnonzero(task.is_category).tolist(),
            params=self.parameters,
        )

    def train(self, start: np.ndarray, held_out: np.ndarray) -> tuple[Sum, float]:
        import lightgbm

        try:
            train, check = (self._part(rows, start) for rows in (~held_out, held_out))
            booster = lightgbm.train(self.parameters, train, valid_sets=[check])
        except (lightgbm.basic.LightGBMError, ValueError) as error:
            raise UpliftError(f"LightGBM could not train: {str(error).strip()} Check the learner's options.") from error
        loss = next(iter(booster.best_score["valid_0"].values()))
        return Sum([BoostedTrees.of(self.task.inputs, booster)], [self.scale]), loss

    def gain(self, start: np.ndarray, held_out: np.ndarray, loss: float) -> float:
        """Twice the log likelihood that one held-out unit gains over the start."""
        y, start, weight = self.task.y[held_out], start[held_out], self.task.weight[held_out]
        if self.task.is_binary:
            return 2 * float(np.average(np.logaddexp(0, start) - y * start, weights=weight) - loss)
        return float(1 - loss / (np.average(((y - start) / self.scale) ** 2, weights=weight) + 1e-12))

    def _part(self, rows: np.ndarray, start: np.ndarray) -> Any:
        part = self.data.subset(np.flatnonzero(rows).tolist()).construct()
        if self.task.is_binary:
            return part.set_init_score(start[rows])
        return part.set_label((self.task.y - start)[rows] / self.scale)


def _for_task(task: Task, options: Mapping[str, Any]) -> dict[str, Any]:
    """One learner both classifies and regresses. An objective, with its metric, serves only the stages of its kind."""
    is_other_kind = options.get("objective") in (_REGRESSING if task.is_binary else _CLASSIFYING)
    return {name: value for name, value in options.items() if not (is_other_kind and name in ("objective", "metric"))}


def _defaults(task: Task) -> dict[str, Any]:
    leaf = int(np.clip(len(task.y) // 100, 5, 200))
    return {
        "objective": "binary" if task.is_binary else "l2",
        "boost_from_average": False,
        "num_iterations": 400,
        "early_stopping_round": 12,
        "learning_rate": 0.1,
        "num_leaves": 6,
        "min_data_in_leaf": leaf,
        "min_data_per_group": leaf,
        "lambda_l2": 1.0,
        "cat_smooth": 30,
        "max_bin": 63,
        "bin_construct_sample_cnt": 6_000,
        "feature_pre_filter": False,
        "force_col_wise": True,
        "deterministic": True,
        "seed": task.seed % 2**31,
        "verbosity": -1,
    }
