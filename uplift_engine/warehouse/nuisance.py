"""The Python model `<experiment>_nuisance`: who gets which arm, and with what outcome, learned from other folds."""

from collections.abc import Iterator
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from uplift_engine.declaration.plan import Plan
from uplift_engine.warehouse.spec import read_spec

_KEPT = ("unit_id", "round", "cluster_id", "outcome")
_PREDICTED = ("propensity", "prediction", "placebo", "placebo_prediction")


def cross_fit_nuisance(
    session: duckdb.DuckDBPyConnection, dbt: Any, spec: duckdb.DuckDBPyRelation, observed: duckdb.DuckDBPyRelation
) -> pa.Table:
    """No rows where the arms cannot be compared: the checks that follow then say why."""
    plan = read_spec(spec).plan
    units = observed.to_arrow_table()
    sizes = {each["values"]: each["counts"] for each in units["arm"].value_counts().to_pylist()}
    is_comparable = plan["assignments"]["control"] in sizes and 1 < len(sizes) <= plan["max_arms"]
    if not is_comparable or min(sizes.values()) < plan["min_training_units"] or plan["misused_features"]:
        return _rows(units.slice(0, 0), "", {})
    return cross_fitted(plan, units)


def cross_fitted(plan: Plan, units: pa.Table) -> pa.Table:
    return pa.concat_tables(
        rows
        for fold in units["fold"].unique().to_pylist()
        for rows in _fold_rows(plan, units.filter(pc.field("fold") != fold), units.filter(pc.field("fold") == fold))
    )


def _fold_rows(plan: Plan, others: pa.Table, own: pa.Table) -> Iterator[pa.Table]:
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
            seed=plan["seed"],
        )

    # Propensities decide which units train the stored model, so they are fitted blind to the holdout's outcomes.
    predicted = {
        "propensity": fitted(pa.repeat(0.0, len(others))).predict_propensities(own),
        "prediction": fitted(others["outcome"]).predict_outcomes(own),
    }
    placebo = {"placebo": own[plan["placebo"]]} if plan["placebo"] else {}
    if placebo:
        predicted["placebo_prediction"] = fitted(others[plan["placebo"]]).predict_outcomes(own)
    for arm in predicted["propensity"].column_names:
        yield _rows(own, arm, placebo | {name: table[arm] for name, table in predicted.items()})


def _rows(units: pa.Table, arm: str, numbers: dict[str, Any]) -> pa.Table:
    unknown = pa.nulls(len(units))
    return pa.table(
        {name: units[name] for name in _KEPT}
        | {"arm": pa.repeat(arm, len(units)), "is_received": pc.equal(units["arm"], arm)}
        | {name: numbers.get(name, unknown).cast(pa.float64()) for name in _PREDICTED}
    )
