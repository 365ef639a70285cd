"""The only rows that leave the warehouse for training: as many as the learners use, within `training_memory_mb`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import duckdb
import numpy as np
import pyarrow as pa

from uplift_engine.declaration.learning import LearnerChoice, learner_of
from uplift_engine.declaration.plan import Plan
from uplift_engine.engines.rows import Rows, listed
from uplift_engine.learners.learner import find_learner
from uplift_engine.learners.preparation import kept_shares
from uplift_engine.sql import text

WEIGHT = "uplift_weight"
_SAMPLING_WEIGHT = "uplift_sampling_weight"
_BYTES_A_VALUE = 8
_DRAWS = 2**30


@dataclass(frozen=True)
class Extract:
    rows: pa.Table
    units: int  # that the rows stand for

    @cached_property
    def fingerprint(self) -> str:
        """Changes when any row does, and not with their order."""
        with duckdb.connect() as local:
            total = f"sum(hash({listed(self.rows.column_names)}))::varchar"
            return local.from_arrow(self.rows).aggregate(total).fetchall()[0][0]


def affordable_rows(plan: Plan, columns: Sequence[str]) -> int:
    return plan.training_memory_mb * 10**6 // (_BYTES_A_VALUE * len(columns))


def wanted_rows(plan: Plan, columns: Sequence[str], learners: Sequence[LearnerChoice]) -> int:
    """The most rows that any learner uses, within the memory limit."""
    most = affordable_rows(plan, columns)
    chosen = (find_learner(learner_of(choice)) for choice in learners)
    return min(most, max(getattr(learner, "max_rows", most) for learner in chosen))


def extract(frame: Rows, columns: Sequence[str], limit: int, where: str = "true") -> Extract:
    """Past `limit`, small arms and rare responses stay whole, the rest is thinned, and the rows gain a weight."""
    counted = f"select arm, outcome <> 0 as responded, count(*) as units from frame where {where} group by 1, 2"
    cells = frame.query(counted).sort_by([("arm", "ascending"), ("responded", "ascending")]).to_pylist()
    sizes = np.array([cell["units"] for cell in cells], int)
    if sizes.sum() <= limit:
        return Extract(frame.query(f"select {_weighted(frame, columns)} from frame where {where}"), int(sizes.sum()))
    cases = " ".join(
        f"when arm = {text(cell['arm'])} and outcome {'<>' if cell['responded'] else '='} 0 then {bound}"
        for cell, bound in zip(cells, np.ceil(kept_shares(sizes, limit) * _DRAWS).astype(int), strict=True)
    )
    selected = _weighted(frame, columns, f"cast({_DRAWS} as double) / case {cases} end")
    # As a filter of its own, `where` would have the units hashed twice: for their split, and for their fold.
    is_taken = f"case when {_drawn_below(f'case {cases} end')} then {where} else false end"
    rows = frame.query(f"select {selected} from frame where {is_taken}")
    return Extract(rows, int(sizes.sum()))


def even_extract(frame: Rows, columns: Sequence[str], limit: int, where: str = "true") -> Extract:
    """Past `limit`, every unit has the same chance, so that the rows need no further weight."""
    units = frame.query(f"select count(*) as units from frame where {where}")["units"][0].as_py()
    sampled = f" and {_drawn_below(str(_DRAWS * limit // units))}" if units > limit else ""
    return Extract(frame.query(f"select {_weighted(frame, columns)} from frame where {where}{sampled}"), units)


def weight_of(rows: pa.Table) -> str | None:
    return WEIGHT if WEIGHT in rows.column_names else None


def _weighted(frame: Rows, columns: Sequence[str], *factors: str) -> str:
    weight = " * ".join([*factors, *[_SAMPLING_WEIGHT] * (_SAMPLING_WEIGHT in frame.schema.names)])
    return listed(columns) + f", {weight} as {WEIGHT}" * bool(weight)


def _drawn_below(bound: str) -> str:
    return f"(hash(unit_id, round) & {_DRAWS - 1}) < {bound}"
