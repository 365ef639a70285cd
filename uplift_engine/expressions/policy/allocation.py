"""Who gets what within the limits.

At a price per weight, each unit takes the option with the most gain net of that price. A sample brackets the price
that meets the limits, one pass settles every unit that chooses alike at both ends, and only the rest are sorted.
"""

import ibis
import ibis.expr.types as ir

from uplift_engine.expressions.policy.steps import OPTIONS, hull, untied_gain, upgrades, weight
from uplift_engine.expressions.query import query

# One row an experiment; a NULL limit does not bind. An option weighs `cost_weight` * cost + `count_weight`.
LIMITS = {
    "experiment": "int64",
    "units": "float64",
    "budget": "float64",
    "max_count": "float64",
    "min_gain_per_cost": "float64",
    "cost_weight": "float64",
    "count_weight": "float64",
}
CHOICE = ("experiment", "unit", "option", "gain", "cost")

SORTED_WHOLE = 20_000  # units; also the smallest sample
BRACKET_SIGMAS = 5.0
NO_PRICE = 1e200  # so high that nobody is treated
ROUNDING = 1 + 1e-11  # 20,000 times 0.05 fits a budget of 1,000, in whichever order it is summed


@query(options=OPTIONS)
def best_options(options: ir.Table) -> ir.Table:
    """The allocation without limits: each unit's best option, where that gains anything."""
    gaining = options.filter(options.gain > 0)
    return _best_of_unit(gaining.select(*CHOICE, merit=untied_gain(gaining, draw=0.0)))


@query(options=OPTIONS, limits=LIMITS)
def allocate(options: ir.Table, limits: ir.Table) -> ir.Table:
    """One row for each treated unit. Never past a limit, and within one step's gain of the optimum."""
    bracket = _bracket(options, limits)
    contenders = _contenders(options, bracket)
    ends = _choices_at_ends(contenders)
    verdict = _verdict(ends, bracket)
    ends = ends.join(verdict.select("experiment", "holds"), "experiment")
    settled = ends.filter(ends.holds, ends.is_low, ends.is_high).select(*CHOICE)

    # Where the sample misled, every unit is sorted: slower, and still exact.
    unsettled = ends.filter(ends.holds, ends.is_low, ~ends.is_high).select("experiment", "unit")
    everyone = options.semi_join(verdict.filter(~verdict.holds), "experiment").select(*OPTIONS)
    open_options = ibis.union(contenders.semi_join(unsettled, ["experiment", "unit"]).select(*OPTIONS), everyone)
    steps = _steps(_weighed(open_options, limits))
    left = verdict.select("experiment", "budget", "max_count", "min_gain_per_cost", "spent", "treated", "gained")
    steps = steps.join(left, "experiment")
    taken = _taken(steps, steps.spent, steps.treated, steps.gained)
    return ibis.union(settled, _best_of_unit(taken.select(*CHOICE, merit="position")))


def _best_of_unit(rows: ir.Table) -> ir.Table:
    best = rows.group_by("experiment", "unit").aggregate(merit=rows.merit.max())
    return rows.semi_join(best, ["experiment", "unit", "merit"]).select(*CHOICE)


def _sampled_share(limits: ir.Table) -> ir.Value:
    return ibis.least(1.0, ibis.greatest(SORTED_WHOLE, limits.units ** (2 / 3)) / limits.units.nullif(0))


def _sample(options: ir.Table, limits: ir.Table) -> ir.Table:
    rows = options.join(limits.select("experiment", share=_sampled_share(limits)), "experiment")
    return rows.filter(rows.draw < rows.share).select(*CHOICE, draw=rows.draw / rows.share)


def _weighed(options: ir.Table, limits: ir.Table) -> ir.Table:
    rows = options.join(limits.select("experiment", "cost_weight", "count_weight"), "experiment")
    return rows.filter(rows.gain > 0).select(*CHOICE, merit=untied_gain(rows, rows.draw), weight=weight(rows))


def _steps(weighed: ir.Table) -> ir.Table:
    corners = hull(weighed, ["experiment"])
    return upgrades(corners.filter(corners.priority > 0), ["experiment"], ["gain", "cost"])


def _so_far() -> ibis.expr.builders.WindowBuilder:
    return ibis.window(group_by="experiment", order_by=[ibis.desc("priority"), "unit", "weight"], rows=(None, 0))


def _fits(limits: ir.Table, cost: ir.Value, count: ir.Value, gain: ir.Value) -> ir.Value:
    return (
        (cost <= limits.budget * ROUNDING).fill_null(True)
        & (count <= limits.max_count * ROUNDING).fill_null(True)
        & (gain >= cost * limits.min_gain_per_cost).fill_null(True)
    )


def _taken(steps: ir.Table, cost: ir.Value, count: ir.Value, gain: ir.Value) -> ir.Table:
    """The longest run of steps that fits, on top of the given totals."""
    so_far = _so_far()
    steps = steps.mutate(
        position=steps.priority.count().over(so_far),
        total_cost=steps.more_cost.sum().over(so_far) + cost,
        total_count=steps.more_units.sum().over(so_far) + count,
        total_gain=steps.more_gain.sum().over(so_far) + gain,
    )
    fitting = ibis.ifelse(_fits(steps, steps.total_cost, steps.total_count, steps.total_gain), steps.position, 0)
    steps = steps.mutate(last=fitting.max().over(group_by="experiment"))
    return steps.filter(steps.position <= steps["last"])


def _bracket(options: ir.Table, limits: ir.Table) -> ir.Table:
    """The limits, with a `high` price at which they very probably hold and a `low` one at which they do not."""
    large = limits.filter(limits.units > SORTED_WHOLE)
    steps = _steps(_weighed(_sample(options, large), large)).join(large, "experiment")
    so_far, share = _so_far(), _sampled_share(steps)
    totals = {}
    for name in ("cost", "units", "gain"):
        more = steps[f"more_{name}"]
        totals[f"total_{name}"] = more.sum().over(so_far) / share
        totals[f"margin_{name}"] = (more * more).sum().over(so_far).sqrt() * BRACKET_SIGMAS / share
    path = steps.mutate(**totals)

    def fits(side: int) -> ir.Value:
        cost, count = path.total_cost + side * path.margin_cost, path.total_units + side * path.margin_units
        return _fits(path, cost, count, path.total_gain - side * path.margin_gain)

    prices = path.group_by("experiment").aggregate(
        high=path.priority.min(where=fits(1)), low=path.priority.max(where=~fits(-1))
    )
    both = limits.left_join(prices, "experiment")
    return both.select(*LIMITS, high=both.high.fill_null(NO_PRICE), low=both.low.fill_null(0.0))


def _contenders(options: ir.Table, bracket: ir.Table) -> ir.Table:
    """The options that beat doing nothing at the low price, with their net gain at either price."""
    rows = options.join(bracket.select("experiment", "high", "low", "cost_weight", "count_weight"), "experiment")
    merit, size = untied_gain(rows, rows.draw), weight(rows)
    rows = rows.select(*OPTIONS, at_low=merit - rows.low * size, at_high=merit - rows.high * size)
    return rows.filter(rows.at_low > 0)


def _choices_at_ends(rows: ir.Table) -> ir.Table:
    """The options that units choose at the low price (`is_low`), at the high price (`is_high`), or at both."""
    best = rows.group_by("experiment", "unit").aggregate(best_low=rows.at_low.max(), best_high=rows.at_high.max())
    rows = rows.join(best, ["experiment", "unit"])
    ends = rows.select(
        *CHOICE, is_low=rows.at_low == rows.best_low, is_high=(rows.at_high == rows.best_high) & (rows.at_high > 0)
    )
    return ends.filter(ends.is_low | ends.is_high)


def _verdict(ends: ir.Table, bracket: ir.Table) -> ir.Table:
    """Whether the bracket `holds` on all units, and if so what the settled units use of the limits."""
    ends = ends.group_by("experiment", "is_low", "is_high").aggregate(
        cost=ends.cost.sum(), units=ends.count(), gain=ends.gain.sum()
    )
    is_settled = ends.is_low & ends.is_high
    sums = ends.group_by("experiment").aggregate(
        cost_low=ends.cost.sum(where=ends.is_low),
        count_low=ends.units.sum(where=ends.is_low),
        gain_low=ends.gain.sum(where=ends.is_low),
        cost_high=ends.cost.sum(where=ends.is_high),
        count_high=ends.units.sum(where=ends.is_high),
        gain_high=ends.gain.sum(where=ends.is_high),
        spent=ends.cost.sum(where=is_settled),
        treated=ends.units.sum(where=is_settled),
        gained=ends.gain.sum(where=is_settled),
    )
    both = bracket.left_join(sums, "experiment")
    fits_high = _fits(both, both.cost_high, both.count_high, both.gain_high)
    fits_low = _fits(both, both.cost_low, both.count_low, both.gain_low)
    both = both.mutate(holds=fits_high & ((both.low == 0) | ~fits_low))
    used = {name: ibis.ifelse(both.holds, both[name], 0).fill_null(0) for name in ("spent", "treated", "gained")}
    return both.select(*LIMITS, "holds", **used)
