"""Gain against spend: the value of the allocator's choice at every budget, and on to treating everybody."""

import ibis
import ibis.expr.types as ir

from uplift_engine.conventions import BOUNDS
from uplift_engine.expressions.evaluation.inference import with_intervals
from uplift_engine.expressions.query import query
from uplift_engine.policy.allocation import LIMITS
from uplift_engine.policy.economics import PRICED, open_options
from uplift_engine.policy.intervals import AMOUNTS, cluster_square, per_unit, population
from uplift_engine.policy.steps import hull, untied_gain, upgrades, weight

POINTS = 100
BINS_PER_LOG = 10_000  # priorities within 0.01% of each other enter the curve together

_ADDED = ["cost", *AMOUNTS, *(f"{name}_squares" for name in AMOUNTS)]
STEPS = {
    "experiment": "int64",
    "cluster": "string",
    **dict.fromkeys(("cluster_size", "priority", "units", *_ADDED), "float64"),
}


@query(options=PRICED, limits=LIMITS)
def upgrade_steps(options: ir.Table, limits: ir.Table) -> ir.Table:
    """Every step that is expected to gain, and every unit's first step. Amounts are what the step adds."""
    corners = hull(_weighed(options, limits), ["experiment"])
    steps = upgrades(corners, ["experiment"], _ADDED)
    steps = steps.filter((steps.priority > 0) | (steps.more_units == 1))
    return steps.mutate(**{name: steps[f"more_{name}"] for name in ("units", *_ADDED)}).select(*STEPS)


@query(options=PRICED, limits=LIMITS)
def single_steps(options: ir.Table, limits: ir.Table) -> ir.Table:
    """`upgrade_steps` for one treated arm, where each option is a step."""
    t = _weighed(options, limits)
    return t.mutate(priority=t.merit / t.weight, units=1.0).select(*STEPS)


@query(steps=STEPS, options=PRICED)
def spend_curve(steps: ir.Table, options: ir.Table) -> ir.Table:
    """About POINTS rows an experiment, from treating nobody. Between two rows the curve is a straight line."""
    t = _added_at_points(steps)
    sums = [name for name in t.columns if name not in ("experiment", "point")]
    people = population(options)
    origin = people.select("experiment", point=0, **dict.fromkeys(sums, 0.0)).cast(t.schema())
    t = ibis.union(origin, t)
    so_far = ibis.window(group_by="experiment", order_by="point", rows=(None, 0))
    t = t.mutate(**{name: t[name].sum().over(so_far) for name in sums}).join(people, "experiment")
    t = t.mutate(share_treated=t.units / t.n_units, cost_per_unit=t.cost / t.n_units)
    estimates = {
        f"{name}_per_unit": per_unit(t, t[name], t[f"{name}_squares"], t[f"{name}_by_size"], t[f"{name}_size"])
        for name in AMOUNTS
    }
    t = with_intervals(t, estimates, ["experiment", "point", "share_treated", "cost_per_unit"])
    by_profit = [ibis.desc("profit_per_unit"), "point"]
    return t.select(
        "experiment",
        ibis.row_number().over(group_by="experiment", order_by="point").name("point"),
        *("share_treated", "cost_per_unit", *(name + bound for name in estimates for bound in BOUNDS)),
        is_expected_to_gain=t.point % 2 == 0,
        is_peak=ibis.row_number().over(group_by="experiment", order_by=by_profit) == 0,
    )


_PER_UNIT = {"spend": "cost_per_unit"} | {x + bound: f"{x}_per_unit{bound}" for x in AMOUNTS for bound in BOUNDS}
_LABELS = {"point": "int64", "share_treated": "float64", "is_expected_to_gain": "boolean", "is_peak": "boolean"}
_LABELS |= {"audience_units": "float64", "model": "string", "model_version": "int32", "built_at": "timestamp"}


@query(curve=_LABELS | dict.fromkeys(_PER_UNIT.values(), "float64"))
def round_totals(curve: ir.Table) -> ir.Table:
    """The curve for one round on the whole audience."""
    return curve.select(*_LABELS, **{name: curve[source] * curve.audience_units for name, source in _PER_UNIT.items()})


def _weighed(options: ir.Table, limits: ir.Table) -> ir.Table:
    t = open_options(options).join(limits, "experiment")
    return t.select(
        *("experiment", "unit", "option", "cluster", "cluster_size", "cost", *AMOUNTS),
        **{f"{name}_squares": t[name] * t[name] for name in AMOUNTS},
        merit=untied_gain(t, draw=0.0),
        weight=weight(t),
    )


def _added_at_points(steps: ir.Table) -> ir.Table:
    """Steps go into fine bins of priority, and bins into points. Odd points hold the steps expected to lose."""
    size = (steps.priority.abs() + 1e-300).ln() + 700
    t = steps.mutate(bin=(steps.priority.sign() * size * BINS_PER_LOG).floor())
    bins = t.group_by("experiment", "bin").aggregate(n=t.count())
    passed = bins.n.sum().over(group_by="experiment", order_by=ibis.desc("bin"), rows=(None, 0))
    percent = (passed * POINTS / bins.n.sum().over(group_by="experiment")).ceil()
    bins = bins.select("experiment", "bin", point=percent * 2 + ibis.ifelse(bins.bin > 0, 0, 1))
    t = t.join(bins, ["experiment", "bin"])
    t = t.group_by("experiment", "point", "cluster").aggregate(
        **{name: t[name].sum() for name in ("units", *_ADDED)},
        **{f"{name}_by_size": (t[name] * t.cluster_size).sum() for name in AMOUNTS},
    )
    # What a point adds to the square of a cluster's running total S is S^2 - (S - x)^2.
    so_far = ibis.window(group_by=["experiment", "cluster"], order_by="point", rows=(None, 0))
    t = t.mutate(**{f"{name}_total": t[name].sum().over(so_far) for name in AMOUNTS})
    squares = {
        f"{name}_squares": cluster_square(t, t[f"{name}_total"], t[f"{name}_squares"])
        - cluster_square(t, t[f"{name}_total"] - t[name], 0.0)
        for name in AMOUNTS
    }
    added = {name: t[name] for name in ("units", "cost", *AMOUNTS, *(f"{name}_by_size" for name in AMOUNTS))}
    return t.group_by("experiment", "point").aggregate(**{name: x.sum() for name, x in (added | squares).items()})
