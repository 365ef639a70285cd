"""Gain against spend: what the allocator's choice earns at every budget, and on to treating everybody."""

import ibis
import ibis.expr.types as ir

from uplift_engine.conventions import BOUNDS
from uplift_engine.expressions.evaluation.inference import cluster_square
from uplift_engine.expressions.evaluation.inputs import joined, ratio
from uplift_engine.expressions.policy.allocation import LIMITS
from uplift_engine.expressions.policy.cells import CELLS, MISSES
from uplift_engine.expressions.policy.economics import PRICED, open_options
from uplift_engine.expressions.policy.intervals import (
    AMOUNTS,
    EXPECTED,
    around_expected,
    beside,
    corrected,
    mix_weights,
    population,
    priority_bin,
    weighted_sums,
    widening,
)
from uplift_engine.expressions.policy.steps import hull, untied_gain, upgrades, weight
from uplift_engine.expressions.policy.values import STANDARDS
from uplift_engine.expressions.query import query

POINTS = 100

_ADDED = ["cost", *EXPECTED.values(), *MISSES, *(f"{name}_squares" for name in MISSES)]
STEPS = {"experiment": "int64", "cluster": "int64", "bin": "int64"} | dict.fromkeys(
    ("steps", "units", "stake", *_ADDED), "float64"
)


@query(options=PRICED, limits=LIMITS)
def upgrade_steps(options: ir.Table, limits: ir.Table) -> ir.Table:
    """Every step that is expected to gain, and every unit's first step. Amounts are what the step adds."""
    corners = hull(_weighed(options, limits), ["experiment"])
    t = upgrades(corners, ["experiment"], _ADDED)
    t = t.filter((t.priority > 0) | (t.more_units == 1))
    added = {name: t[f"more_{name}"] * t.sampling_weight for name in ("units", *_ADDED)}
    return t.mutate(
        bin=priority_bin(t.priority), steps=t.sampling_weight, stake=t.stake * t.sampling_weight, **added
    ).select(*STEPS)


@query(cells=CELLS)
def single_steps(cells: ir.Table) -> ir.Table:
    """`upgrade_steps` for one treated arm, where each option is a step."""
    t = open_options(cells)
    return t.mutate(steps=t.units).select(*STEPS)


@query(steps=STEPS, measured_steps=STEPS, measured=CELLS, limits=LIMITS, standards=STANDARDS)
def spend_curve(
    steps: ir.Table, measured_steps: ir.Table, measured: ir.Table, limits: ir.Table, standards: ir.Table
) -> ir.Table:
    """About POINTS rows an experiment, from treating nobody. Between two rows the curve is a straight line."""
    listed, seen = _in_bins(steps, "cost", *EXPECTED.values()), _in_bins(measured_steps)
    bins = _at_points(joined(mix_weights(listed, seen, ["experiment"]), listed, on=["experiment", "bin"], how="left"))
    expected = bins.group_by("experiment", "point").aggregate(
        treated=bins.treated.sum(), spend=bins.cost.sum(), **{name: bins[EXPECTED[name]].sum() for name in AMOUNTS}
    )
    t = joined(expected, _misses(measured_steps, bins), on=["experiment", "point"], how="left")
    sums = [name for name in t.columns if name not in ("experiment", "point")]
    people = population(measured)
    t = ibis.union(people.select("experiment", point=0, **dict.fromkeys(sums, 0.0)).cast(t.schema()), t)
    so_far = ibis.window(group_by="experiment", order_by="point", rows=(None, 0))
    t = t.select("experiment", "point", **{name: t[name].sum().over(so_far) for name in sums})
    t = beside(joined(t, people, standards, on=["experiment"]), limits, "units")
    t = t.mutate(
        choices=t.n_options / t.n_units * t.cuts,
        effect_typical_weight=ratio(t.weight_squares, t.weights),
        profit_typical_weight=ratio(t.stake_squares, t.stakes),
    )
    estimates = {name: corrected(t, name, widening(t)) for name in AMOUNTS}
    t = around_expected(t, estimates, ["experiment", "point", "treated", "spend", "units"])
    return t.select(
        ibis.row_number().over(group_by="experiment", order_by="point").name("point"),
        *("experiment", "spend", *(name + bound for name in AMOUNTS for bound in BOUNDS)),
        share_treated=ratio(t.treated, t.units).fill_null(0.0),
        audience_units=t.units,
        is_expected_to_gain=t.point % 2 == 0,
        is_peak=ibis.row_number().over(group_by="experiment", order_by=[ibis.desc("profit"), "point"]) == 0,
    )


def _weighed(options: ir.Table, limits: ir.Table) -> ir.Table:
    t = beside(open_options(options), limits, "cost_weight", "count_weight")
    misses = {f"{name}_miss": t[name] - t[EXPECTED[name]] for name in AMOUNTS}
    return t.select(
        *("experiment", "unit", "option", "cluster", "cost", "sampling_weight", *EXPECTED.values()),
        **misses,
        **{f"{name}_squares": miss * miss for name, miss in misses.items()},
        stake=t.worth.abs(),
        merit=untied_gain(t, draw=0.0),
        weight=weight(t),
    )


def _in_bins(steps: ir.Table, *amounts: str) -> ir.Table:
    return steps.group_by("experiment", "bin").aggregate(
        units=steps.steps.sum(),
        treated=steps.units.sum(),
        **{name: steps[name].sum() for name in ("stake", *amounts)},
    )


def _at_points(bins: ir.Table) -> ir.Table:
    """Points hold equal shares of the audience's steps. Odd ones hold the steps expected to lose."""
    downward = ibis.window(group_by="experiment", order_by=ibis.desc("bin"), rows=(None, 0))
    percent = (bins.units.sum().over(downward) * POINTS / bins.units.sum().over(group_by="experiment")).ceil()
    t = bins.mutate(point=ibis.ifelse(bins.units.notnull(), percent * 2 + ibis.ifelse(bins.bin > 0, 0, 1), ibis.null()))
    # A bin that only the experiment has counts from the next of the audience's.
    later = t.point.min().over(group_by="experiment", order_by="bin", rows=(None, 0))
    t = t.mutate(point=later.fill_null(t.point.max().over(group_by="experiment")))
    return t.filter(t.point.notnull())


def _misses(steps: ir.Table, bins: ir.Table) -> ir.Table:
    """What each point adds to the sums of the weighted misses."""
    weights = bins.select("experiment", "bin", "point", "effect_weight", "profit_weight")
    t = joined(steps, weights, on=["experiment", "bin"])
    t = t.group_by("experiment", "point", "cluster").aggregate(**weighted_sums(t, t.steps))
    sums = t.columns[3:]
    # What a point adds to the square of a cluster's running total S is S^2 - (S - x)^2.
    so_far = ibis.window(group_by=["experiment", "cluster"], order_by="point", rows=(None, 0))
    t = t.mutate(**{f"{name}_total": t[name].sum().over(so_far) for name in MISSES})
    added = {name: t[name] for name in sums} | {
        f"{name}_squares": cluster_square(t, t[f"{name}_total"], t[f"{name}_squares"])
        - cluster_square(t, t[f"{name}_total"] - t[name], 0.0)
        for name in MISSES
    }
    return t.group_by("experiment", "point").aggregate(**{name: value.sum() for name, value in added.items()})
