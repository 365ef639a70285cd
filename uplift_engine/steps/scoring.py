"""The Python model `<experiment>_scores`: streams the frame and the audience through the newest stored models."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from uplift_engine.engines.base import Batches
from uplift_engine.engines.rows import Columns, Rows
from uplift_engine.sql import quote
from uplift_engine.steps.python_step import python_step
from uplift_engine.steps.scorers import KEYS, NUMBERS, VERSION, Scorer, stored_scorers
from uplift_engine.steps.spec import Spec, read_spec
from uplift_engine.steps.training import serving_models

if TYPE_CHECKING:
    from uplift_engine.learners.model import UpliftModel

_SCORES = pa.schema({"model": pa.string(), "arm": pa.string()} | KEYS | dict.fromkeys(NUMBERS, pa.float64()) | VERSION)


@python_step(_SCORES)
def score(spec: Rows, frame: Rows, model: Rows, audience: Rows | None = None) -> pa.Table | Batches:
    run = read_spec(spec)
    units = with_audience(frame, audience, run.plan.feature_names, {"fold": "null"})
    scorers = named_scorers(run, model, frame)

    def scores(batch: pa.Table) -> Iterator[Columns]:
        for named, scorer in scorers:
            if len(rows := scorer.units(batch)):
                yield from (named | columns for columns in predictions(scorer.model, rows))

    return units.map(scores, _SCORES) if scorers else units.none_of(_SCORES)


def named_scorers(run: Spec, model: Rows, frame: Rows) -> list[tuple[dict[str, Any], Scorer]]:
    """The serving models' scorers, each with the columns that name it."""
    return [
        ({"model": row["model"], "model_version": row["model_version"], "built_at": run.built_at}, scorer)
        for row in serving_models(run, model, frame)
        for scorer in stored_scorers(row)
    ]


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


def predictions(model: "UpliftModel", rows: pa.Table) -> Iterator[dict[str, Any]]:
    """Each treated arm's rows. They share one pass, since they share most of their work."""
    scores = model.score(rows)
    for index, arm in enumerate(model.arms):  # `from_pandas` makes NaN a NULL
        numbers = {name: pa.array(values[:, index], from_pandas=True) for name, values in scores.items()}
        yield {name: rows[name] for name in KEYS} | {"arm": arm} | numbers
