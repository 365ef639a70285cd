"""The Python model `<experiment>_scores`: streams the frame and the audience through the newest stored models."""

from collections.abc import Iterator
from datetime import datetime
from typing import TYPE_CHECKING, Any

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from uplift_engine.errors import UpliftError
from uplift_engine.warehouse.spec import read_spec
from uplift_engine.warehouse.sql import quote

if TYPE_CHECKING:
    from uplift_engine.learners.model import UpliftModel

_BATCH_ROWS = 250_000
_NUMBERS = ("uplift", "outcome_control", "outcome_treated", "out_of_fold_uplift", "uplift_low", "uplift_high")


def score(
    session: duckdb.DuckDBPyConnection,
    dbt: Any,
    spec: duckdb.DuckDBPyRelation,
    frame: duckdb.DuckDBPyRelation,
    model: duckdb.DuckDBPyRelation,
    audience: duckdb.DuckDBPyRelation | None = None,
) -> pa.RecordBatchReader:
    run = read_spec(spec)
    features = ", ".join(map(quote, run.plan["features"]))
    units = frame.select(f"unit_id, round, split, fold, {features}")
    if audience is not None:
        is_same_type = audience.select("unit_id").types == frame.select("unit_id").types
        unit_id = "unit_id" if is_same_type else "unit_id::varchar"
        units = units.union(audience.select(f"{unit_id}, '', 'audience', null, {features}"))
    schema = pa.schema(
        {"model": pa.string(), "arm": pa.string(), "unit_id": units.limit(0).to_arrow_table()["unit_id"].type}
        | {"round": pa.string(), "split": pa.string(), **dict.fromkeys(_NUMBERS, pa.float64())}
        | {"model_version": pa.int32(), "built_at": pa.timestamp("us")}
    )
    latest = model.aggregate("max(model_version) as model_version")
    newest = model.join(latest.set_alias("latest"), "model_version").order("position")
    stored = [] if run.is_empty_run else newest.to_arrow_table().to_pylist()
    return pa.RecordBatchReader.from_batches(schema, _batches(units, stored, schema, run.built_at))


def _batches(
    units: duckdb.DuckDBPyRelation, stored: list[dict[str, Any]], schema: pa.Schema, built_at: datetime
) -> Iterator[pa.RecordBatch]:
    from uplift_engine.learners.model import UpliftModel

    models = [(row, UpliftModel.from_bytes(row["artifact"])) for row in stored]
    [(unscored,)] = units.count("*").fetchall()
    for batch in units.to_arrow_reader(_BATCH_ROWS):
        rows = pa.table(batch)
        unscored -= len(rows)
        for row, model in models:
            labels = {"model": row["model"], "model_version": row["model_version"], "built_at": built_at}
            for arm, numbers in predictions(model, rows, is_deciding=row["position"] == 0):
                known = {name: rows[name] for name in ("unit_id", "round", "split")} | numbers
                constant = labels | {"arm": arm}
                columns = [
                    known.get(each.name) or pa.repeat(pa.scalar(constant.get(each.name), each.type), len(rows))
                    for each in schema
                ]
                yield from pa.table(columns, schema=schema).to_batches()
    if unscored:  # DuckDB 1.5 ends a stream silently when its connection is used for something else
        raise UpliftError(f"{unscored:,} units were not scored, because reading them was cut short. Run again.")


def predictions(model: "UpliftModel", rows: pa.Table, is_deciding: bool) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each treated arm, and its columns of scores."""
    effects, outcomes = model.predict(rows), model.predict_outcomes(rows)
    intervals = model.predict_interval(rows) if model.has_intervals else None
    is_training = pc.equal(rows["split"], "train").combine_chunks()
    out_of_fold = model.predict_out_of_fold(rows.filter(is_training)) if is_deciding else None
    for arm in model.arms:
        numbers = {"uplift": effects[arm], "outcome_control": outcomes[model.control], "outcome_treated": outcomes[arm]}
        if intervals is not None:
            numbers |= {f"uplift_{end}": intervals[f"{arm}_{end}"] for end in ("low", "high")}
        if out_of_fold is not None:
            unknown = pa.nulls(len(rows), pa.float64())
            numbers["out_of_fold_uplift"] = pc.replace_with_mask(
                unknown, is_training, out_of_fold[arm].combine_chunks()
            )
        yield arm, numbers
