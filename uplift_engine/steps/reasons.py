"""The Python model `<experiment>_reasons`: the features that move each unit's deciding score most."""

from collections.abc import Iterator

import pyarrow as pa

from uplift_engine.engines.base import Batches
from uplift_engine.engines.rows import ID, Columns, Rows, listed
from uplift_engine.learners.model import REASONS
from uplift_engine.steps.python_step import python_step
from uplift_engine.steps.scorers import stored_scorers
from uplift_engine.steps.spec import read_spec
from uplift_engine.steps.training import serving_models

_LABELS = {"model": pa.string(), "model_version": pa.int32(), "unit_id": ID, "round": pa.string()}
_REASONS = pa.schema([*_LABELS.items(), *list(REASONS)[1:]])


@python_step(_REASONS)
def reasons(spec: Rows, model: Rows, frame: Rows, audience: Rows | None = None) -> pa.Table | Batches:
    """For the audience or, without one, the frame."""
    run = read_spec(spec)
    units, round_ = (frame, "round") if audience is None else (audience, "'' as round")
    units = units.select(f"unit_id, {round_}, {listed(run.plan.feature_names)}")
    if not (serving := serving_models(run, model, frame)):
        return units.none_of(_REASONS)
    named = {name: serving[0][name] for name in ("model", "model_version")}
    fitted = next(each.model for each in stored_scorers(serving[0]) if audience or each.scores_experiment)

    def explained(rows: pa.Table) -> Iterator[Columns]:
        found = fitted.reasons(rows, top=run.plan.reasons)
        keys = {name: rows[name].take(found["row"]) for name in ("unit_id", "round")}
        yield named | keys | {name: found[name] for name in found.column_names}

    return units.map(explained, _REASONS)
