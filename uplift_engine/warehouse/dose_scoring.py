"""The Python model `<experiment>_dose_grid`: streams the frame and the audience through the newest dose models."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

from uplift_engine.learners import storage
from uplift_engine.learners.doses.grid import level_shares, nearest_level
from uplift_engine.learners.doses.model import DoseModel
from uplift_engine.learners.doses.scoring import NO_FOLD, grid_rows
from uplift_engine.learners.features import numbers
from uplift_engine.warehouse.dose_training import STRATUM, has_strata
from uplift_engine.warehouse.extract import selecting
from uplift_engine.warehouse.scoring import stream, with_audience
from uplift_engine.warehouse.spec import read_spec
from uplift_engine.warehouse.sql import quote
from uplift_engine.warehouse.training import serving_models

_NUMBERS = (
    *("dose", "effect", "marginal_effect", "probability"),
    *("held_out_effect", "expected_outcome", "received_probability", "residual"),
)
_NUMBERED = f"dense_rank() over (order by {STRATUM})"  # 0 is left for the audience


def score_grid(
    session: duckdb.DuckDBPyConnection,
    dbt: Any,
    spec: duckdb.DuckDBPyRelation,
    frame: duckdb.DuckDBPyRelation,
    model: duckdb.DuckDBPyRelation,
    audience: duckdb.DuckDBPyRelation | None = None,
) -> pa.RecordBatchReader:
    run = read_spec(spec)
    features = "".join(f", {quote(name)}" for name in run.plan["features"])
    fold = f"case when split = 'train' then fold else {NO_FOLD} end as fold"
    stratum = f"{_NUMBERED if has_strata(run.plan) else 0} as {STRATUM}"
    units = frame.select(f"unit_id, round, split, {fold}, dose, outcome, {stratum}{features}")
    stored = serving_models(run, model, selecting(session, frame))
    models = [(row, storage.restore(row["artifact"])) for row in stored]
    shares = _stratum_shares(models[0][1], units) if models and has_strata(run.plan) else None
    units = with_audience(units, audience, f"{NO_FOLD}, null, null, 0{features}")
    schema = pa.schema(
        {"model": pa.string(), "unit_id": units.limit(0).to_arrow_table()["unit_id"].type}
        | {"round": pa.string(), "split": pa.string(), "arm": pa.string(), "level": pa.int32()}
        | dict.fromkeys(_NUMBERS, pa.float64())
        | {"is_supported": pa.bool_(), "model_version": pa.int32(), "built_at": pa.timestamp("us")}
    )
    return pa.RecordBatchReader.from_batches(schema, _batches(units, models, shares, schema, run.built_at))


def _stratum_shares(model: DoseModel, units: duckdb.DuckDBPyRelation) -> np.ndarray:
    design = units.select(f"dose, {STRATUM}").fetchnumpy()
    shares = level_shares(nearest_level(model.doses, design["dose"]), len(model.doses), design[STRATUM])
    shares[0] = model.shares
    return shares


def _batches(
    units: duckdb.DuckDBPyRelation,
    models: list[tuple[dict[str, Any], DoseModel]],
    shares: np.ndarray | None,
    schema: pa.Schema,
    built_at: datetime,
) -> Iterator[pa.RecordBatch]:
    for rows in stream(units):
        dose, outcome, fold = (numbers(name, rows[name]) for name in ("dose", "outcome", "fold"))
        design = None if shares is None else shares[rows[STRATUM].to_numpy()]
        for row, model in models:
            columns = grid_rows(model, model.encode(rows), dose, outcome, fold, design)
            columns["arm"] = pa.array(model.labels).take(columns["level"])
            for name in ("unit_id", "round", "split"):
                columns[name] = pa.chunked_array(rows[name].chunks * len(model.doses), rows[name].type)
            for name, value in {
                "model": row["model"],
                "model_version": row["model_version"],
                "built_at": built_at,
            }.items():
                columns[name] = pa.repeat(pa.scalar(value, schema.field(name).type), len(columns["level"]))
            yield from pa.table(columns, schema=schema).to_batches()
