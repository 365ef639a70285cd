"""The Python model `<experiment>_scores`: streams the frame and the audience through the newest stored models."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc

from uplift_engine.warehouse.engines.base import Batches
from uplift_engine.warehouse.python_step import python_step
from uplift_engine.warehouse.rows import ID, Columns, Rows
from uplift_engine.warehouse.spec import read_spec
from uplift_engine.warehouse.sql import quote
from uplift_engine.warehouse.training import serving_models

if TYPE_CHECKING:
    from uplift_engine.learners.model import UpliftModel

KEYS = {"unit_id": ID, "round": pa.string(), "split": pa.string()}
NUMBERS = ("uplift", "outcome_control", "outcome_treated", "out_of_fold_uplift", "uplift_low", "uplift_high")
VERSION = {"model_version": pa.int32(), "built_at": pa.timestamp("us")}
_SCORES = pa.schema({"model": pa.string(), "arm": pa.string()} | KEYS | dict.fromkeys(NUMBERS, pa.float64()) | VERSION)


@python_step(_SCORES)
def score(spec: Rows, frame: Rows, model: Rows, audience: Rows | None = None) -> pa.Table | Batches:
    from uplift_engine.learners.model import UpliftModel

    run = read_spec(spec)
    units = with_audience(frame, audience, run.plan["features"], {"fold": "null"})
    # Each model, and the rows that it scores. A refit has seen the holdout, so it scores only the audience.
    scorers = []
    for row in serving_models(run, model, frame):
        is_audience, held_out = pc.field("split") == "audience", row["held_out_artifact"]
        parts = [(row["artifact"], is_audience), (held_out, ~is_audience)] if held_out else [(row["artifact"], None)]
        named = {"model": row["model"], "model_version": row["model_version"], "built_at": run.built_at}
        scorers += [(named, UpliftModel.from_bytes(artifact), condition) for artifact, condition in parts]

    def scores(batch: pa.Table) -> Iterator[Columns]:
        for named, fitted, condition in scorers:
            rows = batch if condition is None else batch.filter(condition)
            for columns in predictions(fitted, rows, is_deciding=fitted.fold_effects is not None):
                yield named | columns

    return units.map(scores, _SCORES) if scorers else units.none_of(_SCORES)


def with_audience(frame: Rows, audience: Rows | None, features: Sequence[str], others: Mapping[str, str]) -> Rows:
    """The keys and features of both. `others` has further columns of the frame, and their SQL for the audience."""
    names = list(map(quote, features))
    is_same_type = audience is None or audience.schema.field("unit_id").type == frame.schema.field("unit_id").type
    unit_id = "unit_id" if is_same_type else "cast(unit_id as text) as unit_id"
    units = frame.select(", ".join([unit_id, "round", "split", *others, *names]))
    if audience is None:
        return units
    further = audience.select(", ".join([unit_id, "''", "'audience'", *others.values(), *names]))
    return Rows(frame.warehouse, f"{units.sql} union all {further.sql}")


def predictions(model: "UpliftModel", rows: pa.Table, is_deciding: bool) -> Iterator[dict[str, Any]]:
    """Each treated arm's rows. They share one pass, since they share most of their work."""
    folds = pc.if_else(pc.equal(rows["split"], "train"), rows["fold"], None).to_numpy() if is_deciding else None
    scores = model.score(rows, folds=folds)
    for index, arm in enumerate(model.arms):  # `from_pandas` makes NaN a NULL
        numbers = {name: pa.array(values[:, index], from_pandas=True) for name, values in scores.items()}
        yield {name: rows[name] for name in KEYS} | {"arm": arm} | numbers
