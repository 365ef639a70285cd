"""The Python model `<experiment>_halves`: trains on one random half and scores the other, many times."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import duckdb
import numpy as np
import pyarrow as pa

from uplift_engine.declaration.learning import learner_of
from uplift_engine.declaration.plan import Plan
from uplift_engine.warehouse.extract import extract, selecting, wanted_rows
from uplift_engine.warehouse.scoring import stream
from uplift_engine.warehouse.spec import read_spec
from uplift_engine.warehouse.training import ROLES, train_learner

if TYPE_CHECKING:
    from uplift_engine.learners.model import UpliftModel

_HASH = "uplift_split_hash"


def score_splits(
    session: duckdb.DuckDBPyConnection,
    dbt: Any,
    spec: duckdb.DuckDBPyRelation,
    frame: duckdb.DuckDBPyRelation,
    assignments: duckdb.DuckDBPyRelation,
) -> pa.RecordBatchReader:
    plan = read_spec(spec).plan
    units = frame.join(assignments.select(f"unit_id, round, split_hash as {_HASH}"), "unit_id, round")
    schema = pa.schema(
        {"repeat": pa.int32(), "arm": pa.string(), "unit_id": units.limit(0).to_arrow_table()["unit_id"].type}
        | {"round": pa.string(), **dict.fromkeys(("uplift", "outcome_control", "outcome_treated"), pa.float64())}
    )
    columns = [*ROLES, _HASH, *plan["features"]]
    limit = wanted_rows(plan, columns, plan["learners"][:1])
    models = _models(plan, extract(selecting(session, units), columns, limit).rows)
    parts = (
        part.select(schema.names).cast(schema)
        for rows in (stream(units) if models else ())
        for repeat, model in models.items()
        for part in _scores(model, rows.filter(_is_judged(plan, rows, repeat)), repeat)
    )
    return pa.RecordBatchReader.from_batches(schema, (batch for part in parts for batch in part.to_batches()))


def _is_judged(plan: Plan, rows: pa.Table, repeat: int) -> np.ndarray:
    """Multiply-shift hashing. Units that share a hash, such as a cluster's, stay in the same half."""
    factor, shift = np.random.default_rng([abs(plan["split"]["seed"]), repeat]).integers(2**64, size=2, dtype=np.uint64)
    return rows[_HASH].to_numpy().astype(np.uint64) * factor + shift >= 2**63


def _models(plan: Plan, rows: pa.Table) -> dict[int, "UpliftModel"]:
    models, arms = {}, len(rows["arm"].unique())
    for repeat in range(plan["repeated_splits"] if len(rows) else 0):
        training = rows.filter(~_is_judged(plan, rows, repeat))
        sizes = training["arm"].value_counts().field("counts").to_pylist()
        if len(sizes) == arms and min(sizes) >= plan["min_training_units"]:
            models[repeat] = train_learner(plan, learner_of(plan["learners"][0]), training, cross_fit=False)
    return models


def _scores(model: "UpliftModel", judged: pa.Table, repeat: int) -> Iterator[pa.Table]:
    effects, outcomes = model.predict(judged), model.predict_outcomes(judged)
    for arm in model.arms:
        yield pa.table(
            {
                "repeat": pa.repeat(repeat, len(judged)),
                "arm": pa.repeat(arm, len(judged)),
                "unit_id": judged["unit_id"],
                "round": judged["round"],
                "uplift": effects[arm],
                "outcome_control": outcomes[model.control],
                "outcome_treated": outcomes[arm],
            }
        )
