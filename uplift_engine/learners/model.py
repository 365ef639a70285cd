"""A trained model: scores for any table that has its features."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from uplift_engine.conventions import Z_95
from uplift_engine.errors import UpliftError
from uplift_engine.learners import explaining, storage
from uplift_engine.learners.features import Column
from uplift_engine.learners.functions import Function, QuadraticForm, Rows, evaluate
from uplift_engine.learners.learner import require_count
from uplift_engine.learners.predictions import prediction_table
from uplift_engine.learners.preparation import fold_numbers
from uplift_engine.tables import arm_label, chosen_arm, row_count, to_arrow

REASONS = pa.schema(
    {"row": pa.int64(), "arm": pa.string(), "rank": pa.int64(), "feature": pa.string()}
    | {"value": pa.string(), "contribution": pa.float64()}
)


class FittedModel:
    """What models of arms and of doses share."""

    columns: Sequence[Column]

    @property
    def features(self) -> list[str]:
        return [column.name for column in self.columns]

    def encode(self, data: Any) -> np.ndarray:
        table = to_arrow(data, self.features)
        x = np.empty((len(table) if self.columns else row_count(data), len(self.columns)), order="F")
        for index, column in enumerate(self.columns):
            x[:, index] = column.encode(table[column.name])
        return x

    def to_bytes(self) -> bytes:
        return storage.dump(self)

    def save(self, path: str | Path) -> None:
        Path(path).write_bytes(self.to_bytes())


@dataclass(frozen=True, eq=False, repr=False)
class UpliftModel(FittedModel):
    """Every method takes a pandas, Polars, Arrow, DuckDB or Ibis table and answers in the order of its rows."""

    control: str
    arms: list[str]
    columns: Sequence[Column]
    effects: Sequence[Function]
    outcomes: Sequence[Function]
    variances: Sequence[Function] | None
    propensities: Sequence[Function] | None
    fold_effects: Sequence[Sequence[Function]] | None
    typical: np.ndarray  # quantiles of each feature among the training units
    typical_effects: np.ndarray
    summary: dict[str, Any]
    further: dict[str, UpliftModel] = field(default_factory=dict)  # a frozen policy's models of further outcomes

    def __repr__(self) -> str:
        return f"UpliftModel({self.summary['learner']!r}, arms={self.arms}, control={self.control!r})"

    def predict(self, data: Any) -> pa.Table:
        """Each treated arm's effect against the control."""
        return prediction_table(self.arms, evaluate(self.effects, self.encode(data)))

    def predict_interval(self, data: Any) -> pa.Table:
        """95% intervals for each unit's effect, as `<arm>_low` and `<arm>_high`."""
        if self.variances is None:
            raise UpliftError(
                f"This {self.summary['learner']!r} model has no intervals. Fit 'auto', 'causal_forest' or 'linear'."
            )
        scores = self.score(data, with_outcomes=False)
        ends = {end: scores[f"uplift_{end}"] for end in ("low", "high")}
        return pa.table({f"{arm}_{end}": ends[end][:, i] for i, arm in enumerate(self.arms) for end in ends})

    def predict_outcomes(self, data: Any) -> pa.Table:
        """The expected outcome in each arm, the control first."""
        return prediction_table([self.control, *self.arms], evaluate(self.outcomes, self.encode(data)))

    def predict_propensities(self, data: Any) -> pa.Table:
        """The probability of receiving each arm, the control first."""
        if self.propensities is None:
            raise UpliftError("Only a model fitted with observational=True estimates who gets which arm.")
        return prediction_table([self.control, *self.arms], evaluate(self.propensities, self.encode(data)))

    def predict_out_of_fold(self, data: Any, fold: str = "fold") -> pa.Table:
        """Effects of training units, each from the model that was fitted without its fold."""
        if self.fold_effects is None:
            raise UpliftError("The model keeps no fits by fold. Fit it with cross_fit=True and a fold column.")
        table = to_arrow(data, [*self.features, fold])
        x, folds = self.encode(table), fold_numbers(fold, table[fold])
        values = np.empty((len(x), len(self.arms)))
        for number, effects in enumerate(self.fold_effects):
            values[folds == number] = evaluate(effects, x[folds == number])
        return prediction_table(self.arms, values)

    def score(self, table: Any, with_outcomes: bool = True) -> dict[str, np.ndarray]:
        """In one pass, the columns of `uplift_scores`, each by unit and treated arm."""
        wanted, arms = (
            [*self.effects, *(self.variances or ()), *(self.outcomes if with_outcomes else ())],
            len(self.arms),
        )
        values = evaluate(wanted, self.encode(table))
        scores = {"uplift": (effects := values[:, :arms])}
        if self.variances:
            margin = Z_95 * np.sqrt(values[:, arms : 2 * arms].clip(0))
            scores |= {"uplift_low": effects - margin, "uplift_high": effects + margin}
        if with_outcomes and self.outcomes:
            control = np.broadcast_to(values[:, -arms - 1, None], effects.shape)
            scores |= {"outcome_control": control, "outcome_treated": values[:, -arms:]}
        return scores

    def feature_importance(self, data: Any = None) -> pa.Table:
        """Each feature's share in the variation of each arm's predicted effect, in `data` or among typical units."""
        x = np.random.default_rng(0).permuted(self.typical, axis=0) if data is None else self.encode(data)
        rows = [
            {"arm": arm, "feature": self.columns[index].name, "importance": shares[index]}
            for arm, shares in zip(self.arms, explaining.importance(self.effects, x).T, strict=True)
            for index in np.argsort(-shares, kind="stable")
        ]
        return pa.Table.from_pylist(rows, pa.schema({"arm": "string", "feature": "string", "importance": "float64"}))

    def contributions(self, data: Any, arm: object = None) -> pa.Table:
        """Each feature's Shapley value, and the `base`: a typical unit's effect. A row adds up to the unit's effect."""
        effect = self.effects[self.arms.index(chosen_arm(self.arms, arm))]
        values, base = explaining.shapley_values([effect], self.encode(data), self.typical)
        names = [*self.features, "uplift_base" if "base" in self.features else "base"]
        return prediction_table(names, np.column_stack([values[:, 0], base.repeat(len(values))]))

    def reasons(self, data: Any, top: int = 3) -> pa.Table:
        """For each `row` and arm, the features with the largest `contributions`."""
        require_count("top", top, 1, 10**6)
        x = self.encode(data)
        moves, _ = explaining.shapley_values(self.effects, x, self.typical)
        order = np.argsort(-np.abs(moves), axis=2, kind="stable")[:, :, :top]
        row, arm, rank = np.nonzero(np.take_along_axis(moves, order, axis=2))
        feature, values = order[row, arm, rank], np.empty(len(row), object)
        for index, column in enumerate(self.columns):
            distinct, place = np.unique(x[row[feature == index], index], return_inverse=True)
            values[feature == index] = np.array([column.describe(value) for value in distinct], object)[place]
        arms, features = np.array(self.arms, object)[arm], np.array(self.features, object)[feature]
        return pa.table([row, arms, rank + 1, features, values, moves[row, arm, feature]], schema=REASONS)

    def rules(self) -> pa.Table:
        """The leaves of an `uplift_tree`, the highest effect first."""
        return self._details("rules", "uplift_tree")

    def coefficients(self) -> pa.Table:
        """How each term of a `linear` model changes each arm's effect, with robust standard errors."""
        return self._details("coefficients", "linear")

    def segment_effects(self, data: Any, by: str) -> pa.Table:
        """A `linear` model's mean effect over the units of each value of the column `by`, by the delta method."""
        forms = [each for each in self.variances or () if isinstance(each, QuadraticForm)]
        if not forms:
            raise UpliftError(f"Only 'linear' gives standard errors for segments, not {self.summary['learner']!r}.")
        table = to_arrow(data, [*self.features, by])
        x, segments = self.encode(table), table[by].combine_chunks().dictionary_encode(null_encoding="encode")
        places, results = segments.indices.fill_null(-1).to_numpy(), []
        for place in np.unique(places):
            rows, value = Rows(x[places == place]), None if place < 0 else segments.dictionary[place].as_py()
            for arm, function, form in zip(self.arms, self.effects, forms, strict=True):
                gradient, effect = rows.matrix(form.inputs).mean(axis=0), rows[function].mean()
                error = np.sqrt(max(0, gradient @ form.matrix @ gradient))
                results.append(
                    {"arm": arm, "segment": None if value is None else arm_label(value), "units": len(rows)}
                    | {"effect": effect, "effect_se": error}
                    | {"effect_low": effect - Z_95 * error, "effect_high": effect + Z_95 * error}
                )
        return pa.Table.from_pylist(sorted(results, key=lambda row: (row["arm"], row["segment"] or "")))

    def _details(self, key: str, learner: str) -> pa.Table:
        if self.summary["learner"] != learner:
            raise UpliftError(f"Only {learner!r} has {key}, not {self.summary['learner']!r}. See `feature_importance`.")
        arms = self.summary["arms"].items()
        return pa.Table.from_pylist([{"arm": arm, **row} for arm, details in arms for row in details.get(key, ())])

    def storable(self) -> UpliftModel:
        return UpliftModel(**vars(self))
