"""`fit` and `evaluate` as an estimator that scikit-learn's searches and cross-validation can drive."""

from collections.abc import Sequence
from typing import Any, Self, cast

import numpy as np
import pyarrow as pa
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, column_or_1d

from uplift_engine.api.evaluation import evaluate
from uplift_engine.api.fitting import Model, fit
from uplift_engine.errors import UpliftError
from uplift_engine.tables import all_columns, arm_label, column_name, column_names, to_arrow

_OUTCOME = "uplift_outcome"


class UpliftEstimator(BaseEstimator):
    """The arm is a column of `X`, so that every split carries it. The arguments are those of `uplift_engine.fit`.

    By default, every column of `X` without another role is a feature. An array's columns are named by their positions.
    """

    def __init__(
        self,
        arm: str | int,
        control: object,
        *,
        features: Sequence[str | int] | None = None,
        learner: Any = "auto",
        probability: str | int | None = None,
        observational: bool = False,
        seed: int = 0,
    ) -> None:
        self.arm = arm
        self.control = control
        self.features = features
        self.learner = learner
        self.probability = probability
        self.observational = observational
        self.seed = seed

    def fit(self, X: Any, y: Any) -> Self:
        data, roles = _table(X), self._roles
        if (features := self.features) is None:
            features = [name for name in all_columns(data) if name not in (roles["arm"], roles["probability"])]
        table = self._units(data, column_names(features), y)
        if self.features is None and (copies := [name for name in features if table[name] == table[_OUTCOME]]):
            raise UpliftError(f"The column {copies[0]!r} of X is the outcome. Drop it, or name the `features`.")
        self.model_ = cast(
            Model, fit(table, features=column_names(features), learner=self.learner, seed=self.seed, **roles)
        )
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Each unit's effect. With several treated arms, a column for each of `model_.arms`."""
        check_is_fitted(self)
        effects = np.asarray(self.model_.predict(_table(X)))
        return effects[:, 0] if len(self.model_.arms) == 1 else effects

    def score(self, X: Any, y: Any) -> float:
        """`rate_qini`, averaged over the treated arms: 0 for a ranking that is no better than chance."""
        check_is_fitted(self)
        table, roles = self._units(_table(X), self.model_.features, y), self._roles
        if self.observational:
            table, roles = self._with_adjustment(table, roles)
        metrics = evaluate(table, {"uplift_score": self.model_}, **roles).metrics().to_pylist()
        return float(np.mean([row["value"] for row in metrics if row["metric"] == "rate_qini"]))

    @property
    def _roles(self) -> dict[str, Any]:
        columns = {"arm": column_name(self.arm), "probability": column_name(self.probability), "outcome": _OUTCOME}
        return columns | {"control": self.control, "observational": self.observational}

    def _units(self, data: Any, features: list[str], y: Any) -> pa.Table:
        table = to_arrow(data, [*features, *column_names(self.arm), *column_names(self.probability)])
        if len(outcomes := column_or_1d(y)) != len(table):
            raise UpliftError(f"X has {len(table):,} rows and y has {len(outcomes):,}. Give each row one outcome.")
        return table.append_column(_OUTCOME, pa.array(outcomes, from_pandas=True))

    def _with_adjustment(self, table: pa.Table, roles: dict[str, Any]) -> tuple[pa.Table, dict[str, Any]]:
        """The model's own propensities and outcomes, which it learned without these units."""
        chances, outcomes = self.model_.predict_propensities(table), self.model_.predict_outcomes(table)
        arms = np.array([arm_label(value) for value in table[roles["arm"]].to_pylist()])
        received = sum(chances[arm].to_numpy() * (arms == arm) for arm in chances.column_names)
        predictions = {arm: f"uplift_prediction_{arm}" for arm in outcomes.column_names}
        for arm, name in predictions.items():
            table = table.append_column(name, outcomes[arm])
        table = table.append_column("uplift_probability", pa.array(received))
        return table, roles | {"probability": "uplift_probability", "predictions": predictions}


def _table(X: Any) -> Any:
    if not isinstance(X, np.ndarray):
        return X
    return pa.table({str(position): pa.array(column, from_pandas=True) for position, column in enumerate(X.T)})
