"""The Python model `<experiment>_dose_grid`: streams the frame and the audience through the newest dose models."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from uplift_engine.engines.base import Batches
from uplift_engine.engines.rows import Columns, Rows
from uplift_engine.learners.doses.grid import level_shares, nearest_level
from uplift_engine.learners.doses.model import DoseModel
from uplift_engine.learners.doses.scoring import NO_FOLD, grid_rows
from uplift_engine.learners.features import numbers
from uplift_engine.sql import quote
from uplift_engine.steps.dose_training import STRATUM, has_strata
from uplift_engine.steps.python_step import python_step
from uplift_engine.steps.scorers import KEYS, VERSION
from uplift_engine.steps.scoring import named_scorers
from uplift_engine.steps.spec import read_spec

_NUMBERS = (
    *("dose", "effect", "marginal_effect", "probability"),
    *("held_out_effect", "expected_outcome", "received_probability", "residual"),
)
_GRID = pa.schema(
    {"model": pa.string(), **KEYS, "arm": pa.string(), "level": pa.int32()}
    | dict.fromkeys(_NUMBERS, pa.float64())
    | {"is_supported": pa.bool_(), **VERSION}
)
_CELLS = pa.schema({STRATUM: pa.string(), "level": pa.int64(), "count_all": pa.int64()})


@python_step(_GRID)
def score_grid(spec: Rows, frame: Rows, model: Rows, audience: Rows | None = None) -> pa.Table | Batches:
    run = read_spec(spec)
    units = _with_audience(frame, audience, run.plan.feature_names)
    if not (scorers := named_scorers(run, model, frame)):
        return units.none_of(_GRID)
    strata, shares = _stratum_shares(scorers[0][1].model, frame) if has_strata(run.plan) else (None, None)

    def grid(fitted: DoseModel, rows: pa.Table) -> dict[str, Any]:
        dose, outcome = (numbers(name, rows[name]) for name in ("dose", "outcome"))
        fold = numbers("fold", pc.if_else(pc.equal(rows["split"], "train"), rows["fold"], NO_FOLD))
        design = None if shares is None else shares[pc.index_in(rows[STRATUM], strata).fill_null(-1).to_numpy()]
        columns = grid_rows(fitted, fitted.encode(rows), dose, outcome, fold, design)
        keys = {name: pa.chunked_array(rows[name].chunks * len(fitted.doses), rows[name].type) for name in KEYS}
        return columns | keys | {"arm": pa.array(fitted.labels).take(columns["level"])}

    def grids(batch: pa.Table) -> Iterator[Columns]:
        for named, scorer in scorers:
            if len(rows := scorer.units(batch)):
                yield named | grid(scorer.model, rows)

    return units.map(grids, _GRID)


def _with_audience(frame: Rows, audience: Rows | None, features: list[str]) -> Rows:
    names, observed = list(map(quote, features)), ("fold", "dose", "outcome", STRATUM)
    is_same_type = audience is None or audience.schema.field("unit_id").type == frame.schema.field("unit_id").type
    unit_id = "unit_id" if is_same_type else "cast(unit_id as text) as unit_id"
    units = frame.select(", ".join([unit_id, "round", "split", *observed, *names]))
    if audience is None:
        return units
    further = audience.select(", ".join([unit_id, "''", "'audience'", *["null"] * len(observed), *names]))
    return Rows(frame.warehouse, f"{units.sql} union all {further.sql}")


def _stratum_shares(model: DoseModel, frame: Rows) -> tuple[pa.Array, np.ndarray]:
    """The strata, and each one's share of units at each dose of the grid. A last row serves the audience."""
    doses = model.doses

    def counted(rows: pa.Table) -> Iterator[Columns]:
        levels = rows.append_column("level", [nearest_level(doses, rows["dose"].to_numpy())])
        cells = levels.group_by([STRATUM, "level"]).aggregate([([], "count_all")])
        yield {name: cells[name] for name in cells.column_names}

    cells = frame.select(f"dose, {STRATUM}").map(counted, _CELLS).read_all()
    strata = cells[STRATUM].combine_chunks().dictionary_encode()
    shares = level_shares(
        cells["level"].to_numpy(), len(doses), strata.indices.to_numpy(), cells["count_all"].to_numpy()
    )
    return strata.dictionary, np.vstack([shares, model.shares])
