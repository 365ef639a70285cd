"""From an estimate and its variance to a 95% interval and a p-value that hold on sparse and skewed data too."""

from collections.abc import Sequence
from typing import NamedTuple

import ibis
import ibis.expr.types as ir

from uplift_engine.conventions import Z_95
from uplift_engine.expressions.distributions import two_sided_p
from uplift_engine.expressions.evaluation.inputs import at_least_zero, ratio

FEW_EVENTS = 10
SKEWED_BELOW_EVENTS = 50
# The short side is not narrowed, so Wilson's whole shift would cover too often. A third of it covers about 95%.
SKEW_SHARE = 1 / 3
NORMAL_FROM_DEGREES = 100


class Estimate(NamedTuple):
    value: ir.Value
    variance: ir.Value
    jump: ir.Value  # the square of what one more typical event would move the estimate by
    skew: ir.Value  # its third cumulant over its variance: how the variance grows with the true value


def with_intervals(table: ir.Table, estimates: dict[str, Estimate], keep: list[str]) -> ir.Table:
    """Gives each estimate with `_se`, `_low`, `_high` and `_z`. The table's `degrees` are NULL for a normal law.

    With enough events the interval is the usual one. A sample that lacks its rare events understates the variance, so
    under FEW_EVENTS up to z^2 unseen events are added, and a skewed estimate is widened on its long side.
    """
    degrees = table.degrees
    student = (degrees * ((Z_95**2 / (degrees - 0.5)).exp() - 1)).sqrt()
    t = table.select(
        *keep,
        "degrees",
        critical=student.fill_null(Z_95),
        **{f"{name}_{part}": value for name, one in estimates.items() for part, value in one._asdict().items()},
    )
    columns: dict[str, ir.Value] = {}
    for name in estimates:
        variance, jump, skew = (t[f"{name}_{part}"] for part in Estimate._fields[1:])
        shift = ibis.least(skew.abs(), (variance.abs() + jump).sqrt()) * SKEW_SHARE
        columns |= {
            name: t[f"{name}_value"],
            f"{name}_se": variance.abs().sqrt(),  # rounding can leave a zero variance just below zero
            f"{name}_safe": variance.abs() + ibis.greatest(jump - variance / FEW_EVENTS, 0.0) * Z_95**2,
            f"{name}_up": ibis.ifelse(skew * skew.abs() * SKEWED_BELOW_EVENTS > variance, shift, 0.0),
            f"{name}_down": ibis.ifelse(skew * skew.abs() * -SKEWED_BELOW_EVENTS > variance, shift, 0.0),
        }
    t = t.select(*keep, "degrees", "critical", **columns)
    columns = {}
    for name in estimates:
        value, safe, up, down = t[name], t[f"{name}_safe"], t[f"{name}_up"], t[f"{name}_down"]
        at_zero = safe + ibis.ifelse(value < 0, up, down) * value.abs()
        columns |= {
            name: value,
            f"{name}_se": t[f"{name}_se"],
            f"{name}_low": value - _reach(safe, down, t.critical),
            f"{name}_high": value + _reach(safe, up, t.critical),
            f"{name}_z": ibis.ifelse((value == 0) & (safe == 0), 0.0, ratio(value, at_zero.sqrt())),
        }
    return t.select(*keep, "degrees", "critical", **columns)


def with_p_values(table: ir.Table, **statistics: ir.Value) -> ir.Table:
    """Adds a two-sided p-value for each statistic, which follows Student's law where the table has `degrees`."""
    t = table.mutate(**statistics)
    t = t.mutate(
        **{
            name: ((t.degrees - 0.5) * (t[name] * t[name] / t.degrees + 1).ln()).sqrt().fill_null(t[name])
            for name in statistics
        }
    )
    return t.mutate(**{name: two_sided_p(t[name]) for name in statistics})


def welch_degrees(treated: ir.Value, control: ir.Value) -> ir.Value:
    """From each arm's number of independent draws; NULL where the normal law will do."""
    degrees = ratio((treated + control) ** 2, ratio(control**2, treated - 1) + ratio(treated**2, control - 1))
    return ibis.ifelse(degrees < NORMAL_FROM_DEGREES, ibis.greatest(degrees, 1.0), ibis.null())


def cluster_sums(rows: ir.Table, keys: list[str], influences: Sequence[str], others: Sequence[str] = ()) -> ir.Table:
    """`cluster_variances` from rows of which a cluster may have many."""
    clusters = rows.group_by(*keys, "cluster").aggregate(
        **{name: rows[name].sum() for name in (*influences, *others)},
        **{f"{name}_squares": (rows[name] * rows[name]).sum() for name in influences},
    )
    return cluster_variances(clusters, keys, influences, others)


def cluster_variances(
    clusters: ir.Table, keys: list[str], influences: Sequence[str], others: Sequence[str] = ()
) -> ir.Table:
    """Totals over a row for each cluster. An influence also gets `<name>_squares`, its cluster-robust variance."""

    def square(name: str) -> ir.Value:
        total, within = clusters[name], f"{name}_squares"
        return cluster_square(clusters, total, clusters[within]) if within in clusters.columns else total * total

    return clusters.group_by(keys).aggregate(
        **{name: clusters[name].sum() for name in (*influences, *others)},
        **{f"{name}_squares": square(name).sum() for name in influences},
    )


def cluster_square(rows: ir.Table, total: ir.Value, sum_of_squares: ir.Value) -> ir.Value:
    """Independent units may share the NULL cluster, where each counts alone."""
    return ibis.ifelse(rows.cluster.isnull(), sum_of_squares, total * total)


def bessel(draws: ir.Value) -> ir.Value:
    """Corrects a variance for its estimated mean. One draw has no variance."""
    return ratio(draws, at_least_zero(draws - 1 - 1e-12))


def joint_bessel(treated: ir.Value, control: ir.Value) -> ir.Value:
    return ratio(bessel(treated) * control + bessel(control) * treated, treated + control)


def _reach(variance: ir.Value, skew: ir.Value, critical: ir.Value) -> ir.Value:
    shift = critical * skew / 2
    return critical * (shift + (variance + shift**2).sqrt())
