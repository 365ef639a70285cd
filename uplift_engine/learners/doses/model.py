"""A trained model of a dose: each unit's response, for any table that has its features."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from uplift_engine.errors import UpliftError
from uplift_engine.learners.doses.grid import dose_labels
from uplift_engine.learners.features import Column
from uplift_engine.learners.functions import Constant, Function, difference, evaluate, substitute
from uplift_engine.learners.model import FittedModel, UpliftModel
from uplift_engine.learners.predictions import prediction_table

SLOPE_STEP = 0.01  # of the narrowest gap in the grid


@dataclass(frozen=True, eq=False, repr=False)
class DoseModel(FittedModel):
    """Every method answers in the order of the table's rows, with a column for each dose, named after it."""

    doses: np.ndarray  # the grid
    shares: np.ndarray  # of the training units, at each of its doses
    columns: Sequence[Column]
    dose_input: Function
    effect: Function
    fold_effects: Sequence[Function]
    baseline: Function
    chances: Sequence[Function]
    summary: dict[str, Any]
    typical: np.ndarray  # quantiles of the features
    typical_effects: np.ndarray

    def __repr__(self) -> str:
        return f"DoseModel({self.summary['learner']!r}, doses={self.labels})"

    @property
    def labels(self) -> list[str]:
        return dose_labels(self.doses)

    def predict(self, data: Any, doses: Iterable[float] | None = None) -> pa.Table:
        """The effect of each dose against the lowest. By default, of the grid's other doses."""
        chosen = self._observed(self.doses[1:] if doses is None else doses)
        return _table(chosen, evaluate(self.effects(chosen), self.encode(data)))

    def predict_marginal(self, data: Any, doses: Iterable[float] | None = None) -> pa.Table:
        """The response's slope at each dose: its effect for each unit of dose added there."""
        chosen = self._observed(self.doses if doses is None else doses)
        return _table(chosen, self.slopes(self.encode(data), chosen))

    def predict_outcomes(self, data: Any) -> pa.Table:
        x = self.encode(data)
        return _table(self.doses, self.outcomes(x, evaluate(self.effects(self.doses), x)))

    def predict_propensities(self, data: Any) -> pa.Table:
        """The probability of receiving each dose of the grid, or one that is nearest to it."""
        return _table(self.doses, evaluate(self.chances, self.encode(data)))

    def feature_importance(self, data: Any = None) -> pa.Table:
        """For the effect of each dose, which the column `arm` names."""
        return self.as_arms().feature_importance(data)

    def as_arms(self) -> UpliftModel:
        """The grid's doses as arms, for what explains and monitors their effects."""
        control, *arms = self.labels
        return UpliftModel(
            control=control,
            arms=arms,
            columns=self.columns,
            effects=self.effects(self.doses[1:]),
            outcomes=[],
            variances=None,
            propensities=None,
            fold_effects=None,
            summary=self.summary | {"arms": {arms[-1]: self.summary["dose"]}},
            typical=self.typical,
            typical_effects=self.typical_effects,
        )

    def effects(self, doses: np.ndarray) -> list[Function]:
        return against_lowest(self.effect, self.dose_input, [self.doses[0], *doses])

    def slopes(self, x: np.ndarray, doses: np.ndarray) -> np.ndarray:
        step = np.diff(self.doses).min() * SLOPE_STEP
        ends = np.clip([doses - step, doses + step], self.doses[0], self.doses[-1])
        below, above = np.hsplit(evaluate(at_doses(self.effect, self.dose_input, ends.ravel()), x), 2)
        return (above - below) / (ends[1] - ends[0])

    def outcomes(self, x: np.ndarray, effects: np.ndarray) -> np.ndarray:
        """From the effects on the grid: outcomes that differ by them, and average to the baseline."""
        values = evaluate([self.baseline, *self.chances], x)
        return values[:, :1] + effects - (values[:, 1:] * effects).sum(axis=1, keepdims=True)

    def _observed(self, doses: Iterable[float]) -> np.ndarray:
        chosen = np.atleast_1d(np.asarray(doses, dtype=float))
        if outside := chosen[~((chosen >= self.doses[0]) & (chosen <= self.doses[-1]))].tolist():
            raise UpliftError(
                f"Nothing is known of the dose {outside[0]:g}. Choose from {self.labels[0]} to {self.labels[-1]}, "
                "the range that was observed."
            )
        return chosen


def at_doses(effect: Function, dose_input: Function, doses: Iterable[float]) -> list[Function]:
    """Copies that share whatever depends on the features alone, so that it is computed once."""
    copies: list[Function] = []
    shared: dict[Function, Function] = {}
    for dose in doses:
        changes = shared | {dose_input: Constant(float(dose))}
        copies.append(substitute(effect, changes))
        shared = shared or {node: node for node, copy in changes.items() if copy is node}  # not walked again
    return copies


def against_lowest(effect: Function, dose_input: Function, doses: Iterable[float]) -> list[Function]:
    """The effect of each dose after the first."""
    lowest, *others = at_doses(effect, dose_input, doses)
    return [difference(each, lowest) for each in others]


def _table(doses: np.ndarray, values: np.ndarray) -> pa.Table:
    return prediction_table(dose_labels(doses), values)
