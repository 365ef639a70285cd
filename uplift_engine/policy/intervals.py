"""Cluster-robust intervals for an amount per unit, from sums over clusters."""

import ibis
import ibis.expr.types as ir

from uplift_engine.expressions.evaluation.inference import NORMAL_FROM_DEGREES, Estimate

AMOUNTS = ("effect", "profit")


def population(options: ir.Table) -> ir.Table:
    """Per experiment: its units and clusters, and how far one more typical event would move each amount per unit."""
    is_first = options.option == 0
    t = options.group_by("experiment").aggregate(
        n_units=options.count(where=is_first).cast("float64"),
        size_squares=options.cluster_size.sum(where=is_first),
        clusters=(1 / options.cluster_size).sum(where=is_first),
        **{f"{name}_size": _event_size(options[f"{name}_noise"]) for name in AMOUNTS},
    )
    few = ibis.ifelse(t.clusters < NORMAL_FROM_DEGREES, ibis.greatest(t.clusters - 1, 1.0), ibis.null())
    return t.mutate(degrees=few)


def cluster_square(rows: ir.Table, total: ir.Value, sum_of_squares: ir.Value) -> ir.Value:
    """Independent units share the NULL cluster, where each counts alone."""
    return ibis.ifelse(rows.cluster.isnull(), sum_of_squares, total * total)


def per_unit(t: ir.Table, total: ir.Value, squares: ir.Value, by_size: ir.Value, event_size: ir.Value) -> Estimate:
    """From the sums over clusters of S, S^2 and S times the cluster's size. `t` has the population's columns."""
    mean = total / t.n_units
    spread = squares - 2 * mean * by_size + mean * mean * t.size_squares
    variance = spread * t.clusters / ibis.greatest(t.clusters - 1, 1e-9) / (t.n_units * t.n_units)
    jump = ibis.ifelse(squares > 0, event_size / (t.n_units * t.n_units), 0.0)
    return Estimate(mean, variance, jump, ibis.literal(0.0))


def _event_size(noise: ir.Value) -> ir.Value:
    """The square of a typical event: that of the event itself where events are rare and alike."""
    square = noise * noise
    return ((square * square).sum() / square.sum().nullif(0)).fill_null(0.0)
