"""Sizes a test before it runs, from the audience and the outcome's past."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

from uplift_engine.declaration.decisions import EVERY_ARM
from uplift_engine.declaration.plan import Plan
from uplift_engine.errors import UpliftError
from uplift_engine.project.connection import open_warehouse
from uplift_engine.project.dbt import Project
from uplift_engine.project.macros import Macros

_SAMPLE = 100_000
_LEAST_RESPONSES = 20


@dataclass(frozen=True)
class Past:
    audience_units: int
    units: int  # in the sample
    mean: float
    variance: float
    explained: float  # the share of the variance that the features predict
    conversions: float  # for each unit

    @classmethod
    def of(cls, rows: pa.Table, features: Sequence[str], is_count: bool = False) -> Past:
        y = rows["outcome"].to_numpy()
        if len(y) - np.unique(y, return_counts=True)[1].max(initial=0) < _LEAST_RESPONSES:
            raise UpliftError(
                f"Under {_LEAST_RESPONSES} of the {len(y):,} units that were read have a past outcome to plan from. "
                "Check that the audience's ids match the outcome's, and that its events reach a window back."
            )
        size, conversions = rows["uplift_audience_units"][0].as_py(), y.mean() if is_count else (y > 0).mean()
        return cls(size, len(y), y.mean(), y.var(), _explained(rows, features) if features else 0.0, conversions)


def read_past(project: Project, plan: Plan) -> Past:
    if not plan.audience or plan.assignments.dose or plan.assignments.cluster:
        raise UpliftError(
            f"Only a test of arms on single units can be planned, from its `audience`. {plan.name} is none."
        )
    call = f"{{{{ uplift.past_outcomes({plan.name!r}, {_SAMPLE}) }}}}"
    select = project.invoke("compile", "--inline", call).results[0].node.compiled_code
    with open_warehouse(project) as warehouse:
        warehouse.hold("uplift_past", select)
        rows = warehouse.query("select * from uplift_past")
    return Past.of(rows, plan.feature_names, plan.outcome.measure == "count")


def designs(
    plan: Plan,
    past: Past,
    sizes: Sequence[int],
    control_shares: Sequence[float],
    power: float,
    spread: float | None = None,
) -> list[dict[str, Any]]:
    """A row of `smallest_effects` for each size and share, with its `cost`. That is None where it is a column's."""
    costs = {arm.lower(): cost for arm, cost in plan.economics.cost.items()}
    arms = [arm for arm in plan.assignments.arms if arm != plan.assignments.control] or list(costs) or [EVERY_ARM]
    shared = {name: getattr(past, name) for name in ("mean", "variance", "explained")} | {
        "treated_arms": len(arms),
        "power_z": NormalDist().inv_cdf(power),
        "direction": -1 if plan.economics.lower_is_better else 1,
        "effect_spread": spread or 0,
        "features": len(plan.feature_names),
    }
    given = [shared | {"units": size, "control_share": share} for size in sizes for share in control_shares]
    table = pa.Table.from_pylist(given, pa.schema(dict.fromkeys(given[0], pa.float64())))
    sized = duckdb.connect().register("designs", table).sql(Macros().smallest_effects_query("from designs"))
    try:
        each = sum(_cost(plan, past, costs.get(arm.lower(), costs.get(EVERY_ARM))) for arm in arms) / len(arms)
    except TypeError:
        each = None
    return [row | {"cost": each and each * row["treated_units"]} for row in sized.to_arrow_table().to_pylist()]


def _cost(plan: Plan, past: Past, cost: Any) -> float:
    if cost is None:
        return 0.0
    of_revenue = cost.revenue_share and cost.revenue_share * plan.economics.revenue * past.mean
    return cost.each + cost.on_delivery + cost.on_conversion * float(past.conversions) + of_revenue


def _explained(rows: pa.Table, features: Sequence[str]) -> float:
    """Out of fold, by the baseline that `auto` would adjust with."""
    from uplift_engine.learners.nuisance import fit_baseline
    from uplift_engine.learners.preparation import Roles, prepare

    halves = rows.sort_by("unit_id").append_column("uplift_half", [np.arange(len(rows)) % 2])
    sample, _ = prepare(halves, features, Roles("uplift_half", "outcome"), 0, observational=False, seed=0)
    return max(1 - np.mean((sample.y - fit_baseline(sample).out_of_fold) ** 2) / sample.y.var(), 0.0)
