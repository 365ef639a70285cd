"""How sure the expected amounts of a list are.

The experiment's units show by how much the expected effect and profit miss the measured ones. Weighted to the list's
own mix of priorities, those misses give an interval for the list, on whichever audience it is.
"""

import ibis
import ibis.expr.types as ir

from uplift_engine.conventions import BOUNDS, Z_95
from uplift_engine.expressions.evaluation.inference import NORMAL_FROM_DEGREES, Estimate, bessel, with_intervals
from uplift_engine.expressions.evaluation.inputs import joined, ratio

EXPECTED = {"effect": "uplift", "profit": "gain"}  # each measured amount, and the column that expects it
AMOUNTS = tuple(EXPECTED)
BINS_PER_LOG = 2_000  # priorities within 0.05% of each other are not told apart
MOST_CELLS = 20
UNITS_A_CELL = 200


def priority_bin(priority: ir.Value) -> ir.Value:
    """Rises with the priority, and is above zero where that is."""
    return (priority.sign() * ((priority.abs() + 1e-300).ln() + 700) * BINS_PER_LOG).floor()


def mix_weights(listed: ir.Table, measured: ir.Table, keys: list[str]) -> ir.Table:
    """For each `bin` of priority, how many of the list's units one measured unit stands for, and how much value.

    Both tables have a row for each bin, with its `units` and their `stake`. Bins are merged into cells of enough
    measured units. One that only the list has joins the next below it.
    """
    bins = ibis.union(
        listed.select(*keys, "bin", effect_listed="units", profit_listed="stake", effect_seen=0.0, profit_seen=0.0),
        measured.select(*keys, "bin", effect_listed=0.0, profit_listed=0.0, effect_seen="units", profit_seen="stake"),
    )
    t = bins.group_by(*keys, "bin").aggregate(**{name: bins[name].sum() for name in bins.columns[len(keys) + 1 :]})
    total = t.effect_seen.sum().over(group_by=keys)
    above = t.effect_seen.sum().over(group_by=keys, order_by=ibis.desc("bin"), rows=(None, -1)).fill_null(0.0)
    t = t.mutate(cell=ratio(above * ibis.least((total / UNITS_A_CELL).ceil(), MOST_CELLS), total).floor())
    t = t.mutate(cell=ibis.least(t.cell, ibis.ifelse(t.effect_seen > 0, t.cell, 0).max().over(group_by=keys)))
    cell = ibis.window(group_by=[*keys, "cell"])
    weights = {
        f"{name}_weight": ratio(t[f"{name}_listed"].sum().over(cell), t[f"{name}_seen"].sum().over(cell))
        for name in AMOUNTS
    }
    return t.select(*keys, "bin", **weights)


def weighted_sums(t: ir.Table, units: ir.Value) -> dict[str, ir.Value]:
    """Aggregates over rows that hold the misses of so many `units`, and their weights from `mix_weights`."""
    return {
        "weights": (t.effect_weight * units).sum(),
        "weight_squares": (t.effect_weight**2 * units).sum(),
        "stakes": (t.profit_weight * units).sum(),
        "stake_squares": (t.profit_weight**2 * units).sum(),
        **{f"{name}_miss": (t[f"{name}_miss"] * t[f"{name}_weight"]).sum() for name in AMOUNTS},
        **{f"{name}_miss_squares": (t[f"{name}_miss_squares"] * t[f"{name}_weight"] ** 2).sum() for name in AMOUNTS},
    }


def population(cells: ir.Table) -> ir.Table:
    """Per experiment: its units, options and independent draws, and the square of a typical event in each amount."""
    units = ibis.ifelse(cells.option == 0, cells.units, 0.0)
    t = cells.group_by("experiment").aggregate(
        n_units=units.sum(),
        n_options=cells.units.sum(),
        **{f"{x}_event": event_size(cells[f"{x}_miss_squares"], cells[f"{x}_miss_fourths"]) for x in AMOUNTS},
    )
    return joined(t, cluster_counts(cells, ["experiment"], units), on=["experiment"])


def cluster_counts(rows: ir.Table, keys: list[str], units: ir.Value | None = None) -> ir.Table:
    """The `clusters`, and the `effective_clusters`: one over their leverage, weighted by their part in the variance."""
    t = rows.group_by(*keys, "cluster").aggregate(n=rows.count().cast("float64") if units is None else units.sum())
    each = ibis.ifelse(t.cluster.isnull(), 1.0, t.n)  # independent units may share the NULL cluster
    t = t.group_by(keys).aggregate(
        clusters=ratio(t.n, each).sum(), effective_clusters=ratio(t.n.sum() * (t.n * each).sum(), (t.n * each**2).sum())
    )
    is_few = t.effective_clusters < NORMAL_FROM_DEGREES
    return t.mutate(degrees=ibis.ifelse(is_few, ibis.greatest(t.effective_clusters - 1, 1.0), ibis.null()))


def event_size(squares: ir.Value, fourths: ir.Value) -> ir.Value:
    """The square of a typical event: that of the event itself where events are rare and alike."""
    return (fourths.sum() / squares.sum().nullif(0)).fill_null(0.0)


def widening(t: ir.Table) -> ir.Value:
    """Fold models share their noise. That adds to the variance as far as a policy picks among the options."""
    return 1 + t.instability * (1 - ratio(t.weights**2, t.weight_squares * t.n_options).fill_null(0.0))


def corrected(t: ir.Table, name: str, widened: ir.Value) -> Estimate:
    """The expected amount `name` plus its misses, from their sum and their squared sums by cluster."""
    miss, squares = t[f"{name}_miss"], t[f"{name}_miss_squares"]
    variance = (squares - miss * miss / t.clusters) * bessel(t.effective_clusters) * widened
    jump = ibis.ifelse(squares > 0, t[f"{name}_event"] * t[f"{name}_typical_weight"] ** 2, 0.0)
    return Estimate(t[name] + miss.fill_null(0.0), variance, jump, ibis.literal(0.0))


def around_expected(t: ir.Table, estimates: dict[str, Estimate], keep: list[str]) -> ir.Table:
    """Each expected amount, with the interval of the corrected one, stretched to hold it.

    The `profit` of the best of several `choices` is partly luck, so its lower end holds for all of them at once.
    """
    measured = {f"measured_{name}": estimate for name, estimate in estimates.items()}
    t = with_intervals(t, measured, [*keep, *estimates, "choices"])
    # Bonferroni's critical value, to within 1% for up to 1,000 choices.
    stretch = (1 + ibis.greatest(t.choices, 1.0).ln() * 1.76 / Z_95**2).sqrt()
    t = t.mutate(measured_profit_low=t.measured_profit - (t.measured_profit - t.measured_profit_low) * stretch)
    ends: dict[str, ir.Value] = {}
    for name in estimates:
        low, high = (t[f"measured_{name}{bound}"] for bound in BOUNDS[1:])
        ends |= {
            f"{name}_low": ibis.ifelse(t[name] < low, t[name], low),
            f"{name}_high": ibis.ifelse(t[name] > high, t[name], high),
        }
    return t.select(*keep, *estimates, profit_se="measured_profit_se", **ends)


def beside(rows: ir.Table, small: ir.Table, *columns: str) -> ir.Table:
    """The rows, with some columns of a table that has one row for each experiment."""
    return joined(rows, small.select("experiment", *columns), on=["experiment"])
