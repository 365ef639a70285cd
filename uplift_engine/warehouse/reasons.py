"""The Python model `<experiment>_reasons`: the features that move each unit's deciding score most."""

from collections.abc import Iterator
from typing import Any

import duckdb
import pyarrow as pa

from uplift_engine.warehouse.extract import selecting
from uplift_engine.warehouse.scoring import stream
from uplift_engine.warehouse.spec import read_spec
from uplift_engine.warehouse.sql import quote
from uplift_engine.warehouse.training import serving_models


def reasons(
    session: duckdb.DuckDBPyConnection,
    dbt: Any,
    spec: duckdb.DuckDBPyRelation,
    model: duckdb.DuckDBPyRelation,
    frame: duckdb.DuckDBPyRelation,
    audience: duckdb.DuckDBPyRelation | None = None,
) -> pa.RecordBatchReader:
    """For the audience or, without one, the frame."""
    from uplift_engine.learners.model import REASONS, UpliftModel

    run = read_spec(spec)
    relation, round_ = (frame, "round") if audience is None else (audience, "'' as round")
    relation = relation.select(", ".join(["unit_id", round_, *map(quote, run.plan["features"])]))
    deciding = [
        (row["model"], row["model_version"], (audience is None and row["held_out_artifact"]) or row["artifact"])
        for row in serving_models(run, model, selecting(session, frame))[:1]
    ]
    labels = pa.schema({"model": pa.string(), "model_version": pa.int32()})
    schema = pa.schema([*labels, *list(relation.limit(0).to_arrow_table().schema)[:2], *list(REASONS)[1:]])

    def batches() -> Iterator[pa.RecordBatch]:
        for name, version, stored in deciding:
            fitted = UpliftModel.from_bytes(stored)
            for rows in stream(relation):
                found = fitted.reasons(rows, top=run.plan["reasons"])
                keys = rows.select(["unit_id", "round"]).take(found["row"]).columns
                columns = [pa.repeat(name, len(found)), pa.repeat(version, len(found)), *keys, *found.columns[1:]]
                yield from pa.table(columns, names=schema.names).cast(schema).to_batches()

    return pa.RecordBatchReader.from_batches(schema, batches())
