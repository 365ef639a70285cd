"""The steps of a multiple-choice knapsack: each unit's options as upgrades, ranked by gain per weight.

Taking steps in falling priority traces the optimum of the linear programme at every budget.
"""

import ibis
import ibis.expr.types as ir

# What could be done for a unit. Leaving it alone gains and costs nothing, and is not listed.
# `draw`, in [0, 1), is the same for all options of a unit.
OPTIONS = {
    "experiment": "int64",
    "unit": "int64",
    "option": "int64",
    "gain": "float64",
    "cost": "float64",
    "draw": "float64",
}

# Free options weigh this much, so that they rank before all others, and among themselves by gain.
FREE_WEIGHT = 1e-12
TIE_BREAK = 1e-9


def untied_gain(options: ir.Table, draw: ir.Value) -> ir.Value:
    """The gain, moved in its tenth digit: ties go to the unit with the lower draw, then to the earlier option."""
    return options.gain * (1 - draw * TIE_BREAK - options.option * 1e-14)


def weight(rows: ir.Table) -> ir.Value:
    return rows.cost * rows.cost_weight + rows.count_weight + FREE_WEIGHT


def hull(options: ir.Table, keys: list[str]) -> ir.Table:
    """The options on each unit's upper concave hull of (`weight`, `merit`), with the slope that leads to each."""
    unit = [*keys, "unit"]
    rivals = options.select(*unit, rival_weight="weight", rival_merit="merit")
    pairs = options.join(rivals, unit)
    slope = (pairs.merit - pairs.rival_merit) / (pairs.weight - pairs.rival_weight).nullif(0)
    slopes = pairs.group_by(*options.columns).aggregate(
        arriving=slope.min(where=pairs.rival_weight < pairs.weight),
        leaving=slope.max(where=pairs.rival_weight > pairs.weight),
        best_alike=pairs.rival_merit.max(where=pairs.rival_weight == pairs.weight),
    )
    from_nothing = slopes.merit / slopes.weight
    ranked = slopes.mutate(priority=ibis.least(slopes.arriving.fill_null(from_nothing), from_nothing))
    is_corner = (ranked.merit == ranked.best_alike) & (ranked.leaving.isnull() | (ranked.priority > ranked.leaving))
    return ranked.filter(is_corner).select(*options.columns, "priority")


def upgrades(corners: ir.Table, keys: list[str], amounts: list[str]) -> ir.Table:
    """Adds `more_<amount>`, what a step adds to the unit's previous one, and `more_units`, 1 on its first step."""
    earlier = ibis.window(group_by=[*keys, "unit"], order_by=["weight", "option"])
    return corners.mutate(
        **{f"more_{name}": corners[name] - corners[name].lag().over(earlier).fill_null(0.0) for name in amounts},
        more_units=ibis.ifelse(ibis.row_number().over(earlier) == 0, 1.0, 0.0).cast("float64"),
    )
