"""The Python model `<experiment>_survival`: outcomes for units whose windows are still open."""

from collections.abc import Iterator

import pyarrow as pa

from uplift_engine.engines.base import Batches
from uplift_engine.engines.rows import ID, Columns, Rows, listed
from uplift_engine.steps.extract import affordable_rows, even_extract, weight_of
from uplift_engine.steps.python_step import python_step
from uplift_engine.steps.spec import read_spec
from uplift_engine.steps.training import has_enough

_MOST_UNITS = 200_000
_SCORES = pa.schema({"unit_id": ID, "round": pa.string(), "outcome": pa.float64(), "uplift_survival": pa.float64()})


@python_step(_SCORES)
def survival_scores(spec: Rows, units: Rows) -> pa.Table | Batches:
    """No rows where nothing can be learned: the checks that follow then say why."""
    from uplift_engine.learners.survival import Followed, Survival

    plan, watched = read_spec(spec).plan, units.where("uplift_exclusion is null and uplift_duration is not null")
    if plan.misused_features or not has_enough(plan, watched, counted="true"):
        return watched.none_of(_SCORES)
    columns = ["arm", "fold", "uplift_event", "uplift_duration", *plan.feature_names]
    rows = even_extract(watched, columns, min(_MOST_UNITS, affordable_rows(plan, columns))).rows
    roles = Followed("arm", "uplift_event", "uplift_duration", weight_of(rows))
    horizon = float(plan.outcome.horizon or plan.outcome.window_days or 0)
    survival = Survival(rows, plan.feature_names, roles, horizon, rows["fold"].to_numpy())
    names = ("uplift_survival", "outcome") if plan.outcome.measure == "time_without" else ("outcome", "uplift_survival")

    def scores(batch: pa.Table) -> Iterator[Columns]:
        found = survival.scores(batch, batch["fold"].to_numpy())
        yield {"unit_id": batch["unit_id"], "round": batch["round"], **dict(zip(names, found, strict=True))}

    return watched.select(listed(["unit_id", "round", *columns])).map(scores, _SCORES)


def with_outcomes(units: Rows, survival: Rows | None) -> Rows:
    """The units that have an outcome, which is their score where windows are open."""
    if not survival:
        return units.where("outcome is not null")
    own = listed(name for name in units.schema.names if name != "outcome")
    joined = f"({units.select(own).sql}) as units inner join ({survival.sql}) as scores using (unit_id, round)"
    return Rows(units.warehouse, f"select * from {joined}")
