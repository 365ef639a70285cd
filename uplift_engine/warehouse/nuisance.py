"""The Python model `<experiment>_nuisance`: who gets which arm, and with what outcome, learned from other folds."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from uplift_engine.declaration.plan import Plan
from uplift_engine.warehouse.extract import extract, selecting, wanted_rows, weight_of
from uplift_engine.warehouse.scoring import stream
from uplift_engine.warehouse.spec import read_spec

_KEPT = ("unit_id", "round", "cluster_id", "outcome")
_PREDICTED = ("propensity", "prediction", "placebo", "placebo_prediction")

Predictors = dict[str, Callable[[pa.Table], pa.Table]]


def cross_fit_nuisance(
    session: duckdb.DuckDBPyConnection, dbt: Any, spec: duckdb.DuckDBPyRelation, observed: duckdb.DuckDBPyRelation
) -> pa.Table | pa.RecordBatchReader:
    """No rows where the arms cannot be compared: the checks that follow then say why."""
    plan = read_spec(spec).plan
    empty = _rows(observed.limit(0).to_arrow_table(), "", {})
    sizes = dict(observed.aggregate("arm, count(*)").limit(plan["max_arms"] + 1).fetchall())
    is_comparable = plan["assignments"]["control"] in sizes and 1 < len(sizes) <= plan["max_arms"]
    if not is_comparable or min(sizes.values()) < plan["min_training_units"] or plan["misused_features"]:
        return empty
    columns = ["arm", "outcome", "fold", "cluster_id", *plan["features"], *filter(None, [plan["placebo"]])]
    training = extract(selecting(session, observed), columns, wanted_rows(plan, columns, ["auto"])).rows
    parts = cross_fitted(plan, training, stream(observed))
    return pa.RecordBatchReader.from_batches(empty.schema, (batch for part in parts for batch in part.to_batches()))


def cross_fitted(plan: Plan, training: pa.Table, batches: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """The rows of the units in `batches`, each from models of the other folds of `training`."""
    by_fold: dict[int, Predictors] = {}
    for units in batches:
        for fold in units["fold"].unique().to_pylist():
            if fold not in by_fold:
                by_fold[fold] = _predictors(plan, training.filter(pc.field("fold") != fold))
            own = units.filter(pc.field("fold") == fold)
            predicted = {name: predict(own) for name, predict in by_fold[fold].items()}
            placebo = {"placebo": own[plan["placebo"]]} if plan["placebo"] else {}
            for arm in predicted["propensity"].column_names:
                yield _rows(own, arm, placebo | {name: table[arm] for name, table in predicted.items()})


def _predictors(plan: Plan, others: pa.Table) -> Predictors:
    from uplift_engine.learners.training import train

    def fitted(outcome: pa.Array | pa.ChunkedArray) -> Any:
        return train(
            others.append_column("uplift_target", outcome),
            features=plan["features"],
            arm="arm",
            control=plan["assignments"]["control"],
            outcome="uplift_target",
            observational=True,
            cluster="cluster_id",
            weight=weight_of(others),
            seed=plan["seed"],
        )

    # Propensities decide which units train the stored model, so they are fitted blind to the holdout's outcomes.
    predictors = {
        "propensity": fitted(pa.repeat(0.0, len(others))).predict_propensities,
        "prediction": fitted(others["outcome"]).predict_outcomes,
    }
    if plan["placebo"]:
        predictors["placebo_prediction"] = fitted(others[plan["placebo"]]).predict_outcomes
    return predictors


def _rows(units: pa.Table, arm: str, numbers: dict[str, Any]) -> pa.Table:
    unknown = pa.nulls(len(units))
    return pa.table(
        {name: units[name] for name in _KEPT}
        | {"arm": pa.repeat(arm, len(units)), "is_received": pc.equal(units["arm"], arm)}
        | {name: numbers.get(name, unknown).cast(pa.float64()) for name in _PREDICTED}
    )
