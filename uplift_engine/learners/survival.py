"""Doubly robust outcomes for units that were watched for only part of a horizon.

The hazards of the event and of censoring are each an arm's baseline times a boosted function of the features. A unit's
scores have the mean of its true outcomes if either is right, and are those outcomes where nothing is censored.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from uplift_engine.conventions import FOLDS
from uplift_engine.learners.boosting import MIN_GAIN
from uplift_engine.learners.features import Column, numbers
from uplift_engine.learners.preparation import content_order

MOST_TIMES = 100
LEAST_WATCHED = 0.02  # the chance of still being watched, so that no weight is above 50
_BOOSTING = {"objective": "poisson", "num_leaves": 6, "learning_rate": 0.3, "min_data_in_leaf": 50, "max_bin": 63}
_BOOSTING |= {"early_stopping_round": 5, "num_iterations": 150, "deterministic": True, "verbose": -1}


class Followed(NamedTuple):
    """The columns that say how long each unit was watched, and what was seen."""

    arm: str
    event: str
    duration: str
    weight: str | None = None


@dataclass(frozen=True)
class _Steps:
    """Units on the grid of times. Each is at risk up to its `last` step, in which `is_end` says that it happened."""

    x: np.ndarray  # the arm's number comes first
    last: np.ndarray
    is_end: np.ndarray
    weight: np.ndarray

    def take(self, rows: np.ndarray) -> _Steps:
        return _Steps(self.x[rows], self.last[rows], self.is_end[rows], self.weight[rows])


@dataclass(frozen=True)
class _Hazard:
    baseline: np.ndarray  # by arm and step
    booster: Any

    def risk(self, x: np.ndarray) -> np.ndarray:
        return self.booster.predict(x) if self.booster else np.ones(len(x))


class Survival:
    """Models of both hazards without each fold of `table`."""

    def __init__(self, table: pa.Table, features: Sequence[str], roles: Followed, horizon: float, fold: np.ndarray):
        self.roles, self.arms = roles, table[roles.arm].unique().sort()
        self.columns = [Column.learn(name, table[name]) for name in features]
        durations = numbers(roles.duration, table[roles.duration])
        times = np.unique(early := durations[durations < horizon])
        if len(times) > MOST_TIMES:
            times = np.quantile(early, np.linspace(0, 1, MOST_TIMES), method="lower")
        self.times = np.union1d(times, [0, horizon])
        events, censorings = self._steps(table)
        order = content_order(len(table), [*events.x.T.copy(), durations, events.is_end.astype(float)])
        self.models = [
            [self._fit(steps.take(order), fold[order], left_out) for steps in (events, censorings)]
            for left_out in range(FOLDS)
        ]

    def scores(self, table: pa.Table, fold: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For the event within the horizon, and for the time without it."""
        events, _ = self._steps(table)
        early = self.times[events.last] - numbers(self.roles.duration, table[self.roles.duration])
        found = np.empty((2, len(table)))
        for number in np.unique(fold):
            found[:, fold == number] = self._scores(events.take(fold == number), early[fold == number], number)
        return found[0], found[1]

    def _scores(self, units: _Steps, early: np.ndarray, fold: int) -> tuple[np.ndarray, np.ndarray]:
        event, censoring = self.models[fold]
        arm, risk, censoring_risk = units.x[:, 0].astype(int), event.risk(units.x), censoring.risk(units.x)
        without, watched, time = np.ones(len(arm)), np.ones(len(arm)), np.zeros(len(arm))
        for step, length in enumerate(np.diff(self.times, prepend=0)):
            chance = -np.expm1(-event.baseline[arm, step] * risk)
            happened, weight = units.is_end & (units.last == step), 1 / np.maximum(watched, LEAST_WATCHED)
            time += length * without - happened * early * weight
            without = without * (1 - chance) - (happened - (units.last >= step) * chance) * weight
            watched *= np.exp(-censoring.baseline[arm, step] * censoring_risk)
        return 1 - without, time

    def _steps(self, table: pa.Table) -> tuple[_Steps, _Steps]:
        """An event falls in the step that ends after it, and a censoring after the nearest one."""
        roles, times = self.roles, self.times
        duration = numbers(roles.duration, table[roles.duration])
        is_event = (numbers(roles.event, table[roles.event]) > 0) & (duration <= times[-1])
        last = np.where(is_event, times.searchsorted(duration), ((times[1:] + times[:-1]) / 2).searchsorted(duration))
        arm = pc.index_in(table[roles.arm], self.arms).to_numpy()
        x = np.column_stack([arm, *(column.encode(table[column.name]) for column in self.columns)]).astype(float)
        weight = numbers("weight", table[roles.weight]) if roles.weight in table.column_names else np.ones(len(table))
        is_censored = ~is_event & (last < len(times) - 1)
        return _Steps(x, last, is_event, weight), _Steps(x, last - is_event, is_censored, weight)

    def _fit(self, units: _Steps, fold: np.ndarray, left_out: int) -> _Hazard:
        units, fold = units.take(known := (fold != left_out) & (units.last >= 0)), fold[known]
        plain = _Hazard(self._baseline(units, np.ones(len(fold))), None)
        exposure = plain.baseline.cumsum(axis=1)[units.x[:, 0].astype(int), units.last]
        is_exposed, is_check = exposure > 0, fold == (left_out + 1) % FOLDS
        learning, checking = is_exposed & ~is_check, is_exposed & is_check
        if not (self.columns and units.is_end[learning].any() and units.is_end[checking].any()):
            return plain
        import lightgbm

        categories = [0, *(place for place, column in enumerate(self.columns, 1) if column.levels is not None)]
        parts: list[dict[str, Any]] = [
            {"data": units.x[rows], "label": units.is_end[rows], "init_score": np.log(exposure[rows])}
            | {"weight": units.weight[rows] / units.weight.mean(), "categorical_feature": categories}
            for rows in (learning, checking)
        ]
        data = lightgbm.Dataset(**parts[0])
        booster = lightgbm.train(_BOOSTING, data, valid_sets=[lightgbm.Dataset(**parts[1], reference=data)])
        risk = np.asarray(booster.predict(units.x))
        gains = units.is_end * np.log(risk) - exposure * (risk - 1)
        return (
            _Hazard(self._baseline(units, risk), booster)
            if 2 * gains[checking] @ parts[1]["weight"] > MIN_GAIN
            else plain
        )

    def _baseline(self, units: _Steps, risk: np.ndarray) -> np.ndarray:
        """Breslow's estimate, which is Kaplan and Meier's where all risks are 1."""
        shape = len(self.arms), len(self.times)
        cell = units.x[:, 0].astype(int) * shape[1] + units.last
        ends, risks = (np.bincount(cell, units.weight * x, np.prod(shape)).reshape(shape) for x in (units.is_end, risk))
        at_risk = risks[:, ::-1].cumsum(axis=1)[:, ::-1]
        return -np.log1p(-np.minimum(ends / np.maximum(at_risk, 1e-300), 1 - 1e-9))
