"""The Python model `<experiment>_scores`: streams the frame and the audience through the newest stored models."""

from collections.abc import Iterator
from datetime import datetime
from typing import TYPE_CHECKING, Any

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from uplift_engine.errors import UpliftError
from uplift_engine.warehouse.extract import selecting
from uplift_engine.warehouse.spec import read_spec
from uplift_engine.warehouse.sql import quote
from uplift_engine.warehouse.training import serving_models

if TYPE_CHECKING:
    from uplift_engine.learners.model import UpliftModel

_BATCH_ROWS = 122_880  # a row group of DuckDB
NUMBERS = ("uplift", "outcome_control", "outcome_treated", "out_of_fold_uplift", "uplift_low", "uplift_high")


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
    units = with_audience(units, audience, f"null, {features}")
    schema = pa.schema(
        {"model": pa.string(), "arm": pa.string(), "unit_id": units.limit(0).to_arrow_table()["unit_id"].type}
        | {"round": pa.string(), "split": pa.string(), **dict.fromkeys(NUMBERS, pa.float64())}
        | {"model_version": pa.int32(), "built_at": pa.timestamp("us")}
    )
    stored = serving_models(run, model, selecting(session, frame))
    return pa.RecordBatchReader.from_batches(schema, _batches(units, stored, schema, run.built_at))


def with_audience(
    units: duckdb.DuckDBPyRelation, audience: duckdb.DuckDBPyRelation | None, columns: str
) -> duckdb.DuckDBPyRelation:
    """Adds the audience's rows. `columns` gives their values of what follows the id, the round and the split."""
    if audience is None:
        return units
    is_same_type = audience.select("unit_id").types == units.select("unit_id").types
    unit_id = "unit_id" if is_same_type else "unit_id::varchar"
    return units.union(audience.select(f"{unit_id}, '', 'audience', {columns}"))


def _batches(
    units: duckdb.DuckDBPyRelation, stored: list[dict[str, Any]], schema: pa.Schema, built_at: datetime
) -> Iterator[pa.RecordBatch]:
    from uplift_engine.learners.model import UpliftModel

    # Each model, and the rows that it scores. A refit has seen the holdout, so it scores only the audience.
    scorers = []
    for row in stored:
        is_audience, held_out = pc.field("split") == "audience", row["held_out_artifact"]
        parts = [(row["artifact"], is_audience), (held_out, ~is_audience)] if held_out else [(row["artifact"], None)]
        scorers += [(row, UpliftModel.from_bytes(artifact), condition) for artifact, condition in parts]
    for batch in stream(units) if stored else ():
        for row, model, condition in scorers:
            rows = batch if condition is None else batch.filter(condition)
            labels = {"model": row["model"], "model_version": row["model_version"], "built_at": built_at}
            for arm, numbers in predictions(model, rows, is_deciding=model.fold_effects is not None):
                known = {name: rows[name] for name in ("unit_id", "round", "split")} | numbers
                constant = labels | {"arm": arm}
                columns = [
                    known.get(each.name) or pa.repeat(pa.scalar(constant.get(each.name), each.type), len(rows))
                    for each in schema
                ]
                yield from pa.table(columns, schema=schema).to_batches()


def stream(units: duckdb.DuckDBPyRelation) -> Iterator[pa.Table]:
    [(unread,)] = units.count("*").fetchall()
    for batch in units.to_arrow_reader(_BATCH_ROWS):
        unread -= len(batch)
        yield pa.table(batch)
    if unread:  # DuckDB 1.5 ends a stream silently when its connection is used for something else
        raise UpliftError(f"{unread:,} units were not scored, because reading them was cut short. Run again.")


def predictions(model: "UpliftModel", rows: pa.Table, is_deciding: bool) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each treated arm, and its columns of scores. They share one pass, since they share most of their work."""
    folds = pc.if_else(pc.equal(rows["split"], "train"), rows["fold"], None).to_numpy() if is_deciding else None
    scores = model.score(rows, folds=folds)
    for index, arm in enumerate(model.arms):  # `from_pandas` makes NaN a NULL
        yield arm, {name: pa.array(values[:, index], from_pandas=True) for name, values in scores.items()}
