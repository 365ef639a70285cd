"""Signs that outcomes are incomplete or doubled."""

import math

import ibis
import ibis.expr.types as ir
from ibis import _

from uplift_engine.expressions.query import query

# Units by the day or hour of their assignment, NULL without times. A response is an outcome other than 0.
COHORTS = {"period": "string", "units": "float64", "observed": "float64", "responses": "float64"}

_ENOUGH = 20  # events, for their absence to be no chance
_COLLAPSE = 20  # the factor by which responses fall where a table has stopped loading
_MOST_BLANKS = 0.1
_MOST_COPIES = 0.01
_CHANCE = 1e-4


@query(
    days={"day": "string", "age": "float64", "events": "float64"},
    windows=dict.fromkeys(("age", "observed", "total", "squares"), "float64"),
)
def final_silence(days: ir.Table, windows: ir.Table) -> ir.Table:
    """A row where the events broke off, with their last day. An age is in days before the last window's end.

    Events may also just ebb, or all come early in their windows. Then late units have as many as early ones.
    """
    t = days.mutate(later=ibis.ifelse(days.age < 0, days.events, 0.0).sum().over()).filter(_.age >= 0)
    t = t.mutate(
        pause=t.age.max().over(order_by="age", rows=(0, 1)) - t.age, rank=ibis.row_number().over(order_by="age")
    )
    t = t.aggregate(
        day=t.day.max(),
        silence=t.age.min(),
        days=t.count(),
        later=t.later.max(),
        longest_pause=t.pause.max(),
        daily=t.events.mean(),
        last=t.events.sum(where=t["rank"] < 3),
    )
    was_busy = (t.days >= 5) & (t["last"] >= t.daily) & (t["last"] >= _ENOUGH)
    is_abrupt = was_busy & (t.silence > 2 * t.longest_pause) & (t.later < _ENOUGH)
    t = windows.mutate(oldest=_.age.max().over()).cross_join(t.select("day", "silence", is_abrupt=is_abrupt))
    is_early = (t.age > t.silence) | ((t.oldest >= 3) & (t.age * 3 >= t.oldest * 2))
    t = t.group_by("day", "silence", "is_abrupt").aggregate(
        **{name: t[name].sum(where=is_early) for name in ("observed", "total", "squares")},
        **{f"late_{name}": t[name].sum(where=~is_early) for name in ("observed", "total")},
    )
    early, late = t.observed.nullif(0), t.late_observed.nullif(0)
    error = ((t.squares / early - (t.total / early) ** 2).abs() * (1 / early + 1 / late)).sqrt()
    is_short = (t.total / early).abs() - (t.late_total / late).abs() > 3 * error
    return t.filter(t.is_abrupt, is_short.fill_null(True)).select("day", "silence")


@query(cohorts=COHORTS)
def lost_responses(cohorts: ir.Table) -> ir.Table:
    """The period, if there is one, after which hardly any unit responds."""
    so_far, names = ibis.window(order_by="period", rows=(None, 0)), ("observed", "responses")
    t = cohorts.select(
        "period",
        **{name: cohorts[name].sum().over(so_far) for name in names},
        **{f"all_{name}": cohorts[name].sum().over() for name in names},
    ).filter(_.responses >= _ENOUGH)
    expected = (t.all_observed - t.observed) * t.responses / t.observed.nullif(0)
    t = t.select("period", found=t.all_responses - t.responses, expected=expected)
    return t.filter(t.expected > _ENOUGH + _COLLAPSE * t.found).order_by("period").limit(1)


@query(cohorts=COHORTS)
def doubtful_blanks(cohorts: ir.Table) -> ir.Table:
    """One row: whether many outcomes are blank, and may stand for zeros or for windows that are still open.

    Blanks after the last known outcome are neither. Nor are those that stand among zeros, early as well as late.
    """
    t = cohorts.mutate(period=cohorts.period.fill_null(""), blanks=cohorts.units - cohorts.observed)
    t = t.mutate(last=ibis.ifelse(t.observed > 0, t.period, "").max().over()).filter(_.period <= _["last"])
    before = t.units.sum().over(order_by="period", rows=(None, 0)) - t.units
    t = t.mutate(is_early=before * 2 < t.units.sum().over())
    t = t.aggregate(
        units=t.units.sum(),
        blanks=t.blanks.sum(),
        zeros=(t.observed - t.responses).sum(),
        early_share=t.blanks.sum(where=t.is_early) / t.units.sum(where=t.is_early),
        has_times=t.period.max() != "",
    )
    is_even = t.has_times & (t.early_share * 2 > t.blanks / t.units)
    is_doubtful = (t.blanks > _MOST_BLANKS * t.units) & (~is_even | (t.zeros * 10 < t.blanks))
    return t.select("units", "blanks", is_doubtful=is_doubtful)


@query(units={"assigned_at": "timestamp", "outcome": "float64"})
def closed_windows(units: ir.Table) -> ir.Table:
    """One row: the time after which blanks take the place of the outcome 0, or of 1. NULL where they never do."""
    closing = units.filter(units.outcome.isin([0.0, 1.0])).group_by(value="outcome")
    t = units.cross_join(closing.aggregate(until=_.assigned_at.max(), times=_.count().cast("float64")))
    is_later = t.assigned_at > t.until
    t = t.group_by("value", "until", "times").aggregate(
        earlier=t.outcome.count(where=~is_later), later=t.count(where=is_later), known=t.outcome.count(where=is_later)
    )
    share = t.times / t.earlier
    is_absent = t.known * ibis.greatest(1 - share, 1e-9).ln() < math.log(_CHANCE)
    is_replaced = (t.later - t.known) * 2 > t.later * share
    return t.aggregate(closed_until=t.until.min(where=(t.times >= _ENOUGH) & is_absent & is_replaced))


@query(moments={"is_precise": "boolean", "lines": "float64", "deliveries": "float64", "is_doubled": "boolean"})
def repeated_events(moments: ir.Table) -> ir.Table:
    """One row. A moment is one unit's rows at one time, and is doubled if all its lines repeat equally often.

    An order's lines repeat too, but beside others that do not.
    """
    copies, is_doubled = moments.deliveries - moments.lines, moments.is_doubled & moments.is_precise
    t = moments.aggregate(
        deliveries=moments.deliveries.sum(),
        copies=copies.sum(),
        crowded=moments.count(where=moments.deliveries > 1),
        doubled=moments.count(where=is_doubled),
        long_copies=ibis.ifelse(is_doubled & (moments.lines > 2), copies, 0.0).sum(),
    )
    many = ibis.greatest(_MOST_COPIES * t.deliveries, 10.0)
    is_redelivered = (t.doubled * 2 > t.crowded) | (t.long_copies > many)
    return t.select(
        "deliveries", "copies", is_common=t.copies > many, is_redelivered=(t.copies > many) & is_redelivered
    )
