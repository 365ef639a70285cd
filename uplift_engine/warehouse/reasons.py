"""The Python model `<experiment>_reasons`: the features that move each unit's deciding score most."""

from collections.abc import Iterator
from typing import Any

import duckdb
import pyarrow as pa

from uplift_engine.warehouse.model_facts import newest
from uplift_engine.warehouse.scoring import stream
from uplift_engine.warehouse.spec import read_spec
from uplift_engine.warehouse.sql import quote


def reasons(
    session: duckdb.DuckDBPyConnection,
    dbt: Any,
    spec: duckdb.DuckDBPyRelation,
    model: duckdb.DuckDBPyRelation,
    **units: duckdb.DuckDBPyRelation,
) -> pa.RecordBatchReader:
    """`units` is the audience or, without one, the frame."""
    from uplift_engine.learners.model import REASONS, UpliftModel

    run, [relation] = read_spec(spec), units.values()
    round_ = "round" if "frame" in units else "'' as round"
    relation = relation.select(", ".join(["unit_id", round_, *map(quote, run.plan["features"])]))
    artifact = "coalesce(held_out_artifact, artifact)" if "frame" in units else "artifact"
    deciding = [] if run.is_empty_run else newest(model).limit(1).select(f"model, model_version, {artifact}").fetchall()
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
