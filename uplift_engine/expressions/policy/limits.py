"""Limits that the allocator meets by a price: by group, by arm, on another outcome.

An option pays a toll for what it uses of each, and the allocator chooses by what is left of its gain. Prices come from
a sample, so the picks are then trimmed to each limit exactly.
"""

import ibis
import ibis.expr.types as ir

from uplift_engine.expressions.evaluation.inference import cluster_sums
from uplift_engine.expressions.evaluation.inputs import joined, ratio
from uplift_engine.expressions.policy.allocation import LIMITS, ROUNDING
from uplift_engine.expressions.policy.intervals import priority_bin
from uplift_engine.expressions.policy.steps import weight
from uplift_engine.expressions.query import formula, query

JITTER = 1e-3
GUARDRAIL_Z = 1.645  # one-sided, 95%
_LEAST_SHARE = 0.05
_FIRST = 1e100


@formula(gain="float64", draw="float64", salt="float64")
def jittered_gain(gain: ir.Value, draw: ir.Value, salt: ir.Value) -> ir.Value:
    """No price can split units that are tied. A `salt` of each option's own moves their gains apart."""
    return gain * (1 + (draw * salt - (draw * salt).floor() - 0.5) * JITTER)


# What a pick uses of one limit, in its `level`. `merit` is what it earns beyond all prices.
USES = {"unit": "int64", "level": "string"} | dict.fromkeys(("amount", "bound", "merit"), "float64")


@query(uses=USES)
def past_limit(uses: ir.Table) -> ir.Table:
    """The units that do not fit, of least merit for their amount. Only those in the bin at the cut are sorted."""
    rows = uses.mutate(priority=ibis.ifelse(uses.amount > 0, ratio(uses.merit, uses.amount), _FIRST))
    rows = rows.mutate(bin=priority_bin(rows.priority))
    bins = rows.group_by("level", "bin").aggregate(used=rows.amount.sum(), most=rows.bound.max() * ROUNDING)
    above = bins.used.sum().over(group_by="level", order_by=ibis.desc("bin"), rows=(None, -1)).fill_null(0.0)
    bins = bins.mutate(room=bins.most - above)
    t = joined(rows, bins.filter(bins.used > bins.room), on=["level", "bin"])
    t = t.filter(t.amount > 0)
    cut = t.filter(t.room > 0)
    so_far = cut.amount.sum().over(group_by="level", order_by=[ibis.desc("priority"), "unit"], rows=(None, 0))
    cut = cut.mutate(so_far=so_far)
    return ibis.union(t.filter(t.room <= 0).select("unit"), cut.filter(cut.so_far > cut.room).select("unit"))


@query(wanted={"cluster": "int64"} | dict.fromkeys(("expected", "measured", "sampling_weight"), "float64"))
def guardrail_misses(wanted: ir.Table) -> ir.Table:
    """Among the experiment's options that gain: the harm, by how much the model misses it, and the error of that."""
    v = wanted.sampling_weight
    means = wanted.aggregate(
        units=v.sum(),
        harm=(v * wanted.measured).sum() / v.sum(),
        miss=(v * (wanted.measured - wanted.expected)).sum() / v.sum(),
    )
    t = wanted.cross_join(means)
    t = t.select(
        "cluster", "units", "harm", "miss", error=(t.measured - t.expected - t.miss) * t.sampling_weight / t.units
    )
    t = cluster_sums(t, ["units", "harm", "miss"], ["error"])
    return t.select("harm", "miss", se=t.error_squares.sqrt())


@query(given=dict.fromkeys(("harm", "miss", "se", "bound", "units"), "float64"))
def guardrail_margin(given: ir.Table) -> ir.Table:
    """What to add to each pick's expected harm, and to take off the bound, so that the true harm very probably fits.

    The error of a list grows with the root of its share of the `units` that gain. This is a tangent above that root,
    at the share that the bound allows.
    """
    harm, error, room = ibis.greatest(given.harm, 0.0), given.se * GUARDRAIL_Z, ratio(given.bound, given.units)
    root = ratio(room * 2, error + (error**2 + harm * room * 4).sqrt()).fill_null(1.0)
    t = given.mutate(error=error, root=ibis.least(ibis.greatest(root, _LEAST_SHARE**0.5), 1.0))
    return t.select(margin=t.miss + t.error / t.root / 2, reserve=t.error * t.root * t.units / 2)


@query(
    options={"unit": "int64", "is_picked": "boolean", "gain": "float64", "cost": "float64", "experiment": "int64"},
    limits=LIMITS,
)
def marginal_price(options: ir.Table, limits: ir.Table) -> ir.Table:
    """Under one limit: the best gain for its weight among the steps that the list did not take."""
    t = joined(options, limits.select("experiment", "cost_weight", "count_weight"), on=["experiment"])
    t = t.select("unit", "is_picked", "gain", size=weight(t))
    picks = t.filter(t.is_picked).select("unit", picked_gain="gain", picked_size="size")
    t = joined(t, picks, on=["unit"], how="left")
    more = t["size"] - t.picked_size.fill_null(0.0)
    return t.aggregate(
        price=ibis.greatest(ratio(t.gain - t.picked_gain.fill_null(0.0), more).max(where=more > 0).fill_null(0.0), 0.0)
    )
