"""A trained model: scores for any table that has its features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from uplift_engine.errors import UpliftError
from uplift_engine.learners import storage
from uplift_engine.learners.features import Column, encode
from uplift_engine.learners.functions import Function, evaluate
from uplift_engine.learners.preparation import fold_numbers
from uplift_engine.learners.sample import take_rows
from uplift_engine.tables import to_arrow

Z_95 = 1.959963984540054


@dataclass(frozen=True, eq=False, repr=False)
class UpliftModel:
    """Every method takes a pandas, Polars, Arrow, DuckDB or Ibis table and answers in the order of its rows."""

    control: str
    arms: list[str]
    columns: Sequence[Column]
    effects: Sequence[Function]
    outcomes: Sequence[Function]
    variances: Sequence[Function] | None
    propensities: Sequence[Function] | None
    fold_effects: Sequence[Sequence[Function]] | None
    summary: dict[str, Any]

    def __repr__(self) -> str:
        return f"UpliftModel({self.summary['learner']!r}, arms={self.arms}, control={self.control!r})"

    @property
    def features(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def has_intervals(self) -> bool:
        return self.variances is not None

    def predict(self, data: Any) -> pa.Table:
        """Each treated arm's effect against the control."""
        return _table(self.arms, evaluate(self.effects, self.encode(data)))

    def predict_interval(self, data: Any) -> pa.Table:
        """95% intervals for each unit's effect, as `<arm>_low` and `<arm>_high`."""
        if self.variances is None:
            raise UpliftError(f"{self.summary['learner']!r} gives no intervals. Use 'causal_forest' or 'linear'.")
        effect, variance = np.hsplit(evaluate([*self.effects, *self.variances], self.encode(data)), 2)
        ends = {"low": effect - Z_95 * np.sqrt(variance), "high": effect + Z_95 * np.sqrt(variance)}
        return pa.table({f"{arm}_{end}": ends[end][:, i] for i, arm in enumerate(self.arms) for end in ends})

    def predict_outcomes(self, data: Any) -> pa.Table:
        """The expected outcome in each arm, the control first."""
        return _table([self.control, *self.arms], evaluate(self.outcomes, self.encode(data)))

    def predict_propensities(self, data: Any) -> pa.Table:
        """The probability of receiving each arm, the control first."""
        if self.propensities is None:
            raise UpliftError("Only a model fitted with observational=True estimates who gets which arm.")
        return _table([self.control, *self.arms], evaluate(self.propensities, self.encode(data)))

    def predict_out_of_fold(self, data: Any, fold: str = "fold") -> pa.Table:
        """Effects of training units, each from the model that was fitted without its fold."""
        if self.fold_effects is None:
            raise UpliftError(
                "The model keeps no fits without each fold. Fit it with cross_fit=True and a fold column."
            )
        table = to_arrow(data, [*self.features, fold])
        x, folds = self.encode(table), fold_numbers(fold, table[fold])
        effects = np.empty((len(x), len(self.arms)), order="F")
        for number, functions in enumerate(self.fold_effects):
            rows = np.flatnonzero(folds == number)
            effects[rows] = evaluate(functions, take_rows(x, rows))
        return _table(self.arms, effects)

    def encode(self, data: Any) -> np.ndarray:
        """The matrix that the model's functions take."""
        if not self.columns:
            return np.empty((_row_count(data), 0))
        table = to_arrow(data, self.features)
        return encode(self.columns, table, len(table))

    def to_bytes(self) -> bytes:
        return storage.dump(self)

    @classmethod
    def from_bytes(cls, stored: bytes) -> "UpliftModel":
        model = storage.restore(bytes(stored))
        if not isinstance(model, cls):
            raise UpliftError("This is not a stored uplift model. Pass what `to_bytes` or `save` wrote.")
        return model


def _table(names: Sequence[str], values: np.ndarray) -> pa.Table:
    return pa.table(dict(zip(names, values.T, strict=True)))


def _row_count(data: Any) -> int:
    if type(data).__module__.startswith("ibis"):
        return int(data.count().execute())
    return len(pa.table(data) if isinstance(data, Mapping) or not hasattr(data, "__len__") else data)
