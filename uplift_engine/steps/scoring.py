"""The Python models `<experiment>_scores` and `_audience_scores`, which stream units through stored models."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from uplift_engine.conventions import MAX_CROSS_FITTED
from uplift_engine.engines.base import Batches
from uplift_engine.engines.rows import Columns, Rows, listed
from uplift_engine.learners import storage
from uplift_engine.sql import quote
from uplift_engine.steps.python_step import python_step
from uplift_engine.steps.scorers import KEYS, NUMBERS, VERSION, Scorer, stored_scorers
from uplift_engine.steps.spec import Spec, read_spec
from uplift_engine.steps.training import serving_models
from uplift_engine.tables import require_columns

if TYPE_CHECKING:
    from uplift_engine.learners.model import UpliftModel

_COLUMNS = {"model": pa.string(), "arm": pa.string()} | KEYS | dict.fromkeys(NUMBERS, pa.float64()) | VERSION
_SCORES = pa.schema(_COLUMNS)
# The deciding model's rows hold these too, which spares the evidence a join to the frame.
_OBSERVED = {"arm_received": pa.string(), "outcome": pa.float64(), "probability": pa.float64()}
_OBSERVED_SCORES = pa.schema(_COLUMNS | _OBSERVED)

Named = list[tuple[dict[str, Any], Scorer]]


@python_step(_OBSERVED_SCORES)
def score(spec: Rows, frame: Rows, model: Rows) -> pa.Table | Batches:
    run = read_spec(spec)
    columns = ["unit_id", "round", "split", "fold", "outcome", "probability", *run.plan.feature_names]
    units = frame.select(f"arm as uplift_arm, {listed(columns)}")
    if not (scorers := named_scorers(run, model, frame)):
        return units.none_of(_OBSERVED_SCORES)
    deciding = scorers[0][0]["model"]
    is_large = scorers[0][1].model.summary["rows"] > MAX_CROSS_FITTED

    def scores(batch: pa.Table) -> Iterator[Columns]:
        for named, scorer in scorers:
            rows, observed = scorer.units(batch), {}
            if named["model"] == deciding:
                observed = {name: rows["uplift_arm" if name == "arm_received" else name] for name in _OBSERVED}
            elif is_large and named["model"] == "response":  # a baseline for the curves, which read only the holdout
                rows = rows.filter(pc.field("split") == "holdout")
            if len(rows):
                yield from (named | observed | columns for columns in predictions(scorer.model, rows))

    return units.map(scores, _OBSERVED_SCORES)


@python_step(_SCORES)
def score_audience(
    spec: Rows, frame: Rows, audience: Rows | None = None, model: Rows | None = None
) -> pa.Table | Batches:
    """Without an audience, a frozen policy decides for the frame."""
    run = read_spec(spec)
    serving = named_scorers(run, model, frame) if audience and model else []
    models = [(named, scorer.model) for named, scorer in serving if scorer.scores_audience]
    frozen = spec.select("frozen_model").read()[0][0].as_py() if run.plan.policy.frozen else None
    return scored(audience or frame, models + frozen_models(frozen))


def frozen_models(stored_model: bytes | None) -> list[tuple[dict[str, Any], UpliftModel]]:
    """A frozen rule has no model."""
    if not stored_model:
        return []
    model = storage.restore(stored_model)
    return [
        ({"split": "frozen", "model": name}, each)
        for name, each in {None: model, **getattr(model, "further", {})}.items()
    ]


def scored(units: Rows, models: Sequence[tuple[dict[str, Any], UpliftModel]]) -> pa.Table | Batches:
    """The audience or the frame, scored by each model under the columns that name it."""
    features = list(dict.fromkeys(name for _, model in models for name in model.features))
    require_columns(units.schema.names, features)
    round_ = "round" if "split" in units.schema.names else "'' as round"
    units = units.select(", ".join(["unit_id", round_, "'audience' as split", *map(quote, features)]))

    def scores(rows: pa.Table) -> Iterator[Columns]:
        return (columns | named for named, model in models for columns in predictions(model, rows))

    return units.map(scores, _SCORES) if models else units.none_of(_SCORES)


def named_scorers(run: Spec, model: Rows, frame: Rows) -> Named:
    """The serving models' scorers, each with the columns that name it."""
    return [
        ({"model": row["model"], "model_version": row["model_version"], "built_at": run.built_at}, scorer)
        for row in serving_models(run, model, frame)
        for scorer in stored_scorers(row)
    ]


def predictions(model: UpliftModel, rows: pa.Table) -> Iterator[dict[str, Any]]:
    """Each treated arm's rows. They share one pass, since they share most of their work."""
    if not hasattr(model, "arms"):
        yield from _dose_predictions(model, rows)
        return
    scores = model.score(rows)
    for index, arm in enumerate(model.arms):  # `from_pandas` makes NaN a NULL
        numbers = {name: pa.array(values[:, index], from_pandas=True) for name, values in scores.items()}
        yield {name: rows[name] for name in KEYS} | {"arm": arm} | numbers


def _dose_predictions(model: Any, rows: pa.Table) -> Iterator[dict[str, Any]]:
    """Each dose above the lowest is an arm. One that such units never got has no score."""
    from uplift_engine.learners.doses.scoring import NO_FOLD, grid_rows

    unknown = np.full(len(rows), np.nan)
    grid = grid_rows(model, model.encode(rows), unknown, unknown, np.full(len(rows), NO_FOLD), None)
    for level, arm in enumerate(model.labels[1:], 1):
        own = grid["level"] == level
        effect = pa.array(grid["effect"][own], mask=~grid["is_supported"][own])
        yield {name: rows[name] for name in KEYS} | {
            "arm": arm,
            "uplift": effect,
            "outcome_treated": grid["expected_outcome"][own],
        }
