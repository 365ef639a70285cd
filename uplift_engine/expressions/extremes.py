"""Keeps one huge order from deciding for everybody. `learners.preparation.outcome_cap` is the same rule on arrays."""

import ibis
import ibis.expr.types as ir

from uplift_engine.conventions import MAX_EXTREMES, MIN_SMALLER_RESPONSES
from uplift_engine.expressions.evidence import EVIDENCE
from uplift_engine.expressions.query import query


@query(units={"outcome": "float64"})
def outcome_cap(units: ir.Table) -> ir.Table:
    """One row: the largest absolute outcome that is not extreme, or NULL where none is."""
    t = units.filter(units.outcome.notnull()).select(amount=units.outcome.abs())
    largest = t.order_by(t.amount.desc()).limit(MAX_EXTREMES + 1)
    t = t.cross_join(largest.aggregate(ordinary=largest.amount.min()))
    sums = {"units": t.count(), "responses": t.count(where=t.amount > 0), "total": t.amount.sum()}
    t = t.group_by(level=ibis.greatest(t.amount, t.ordinary)).aggregate(**sums, squares=(t.amount * t.amount).sum())
    smaller = ibis.window(order_by="level", rows=(None, -1))
    t = t.mutate(cap=t.level.max().over(smaller), **{name: t[name].sum().over(smaller) for name in [*sums, "squares"]})
    mean = t.total / t.units
    is_extreme = ((t.level - mean) ** 2 > t.squares - mean * t.total) & (t.responses >= MIN_SMALLER_RESPONSES)
    return t.aggregate(cap=t.cap.min(where=is_extreme))


@query(evidence=EVIDENCE, caps={"cap": "float64"})
def capped_evidence(evidence: ir.Table, caps: ir.Table) -> ir.Table:
    t = evidence.cross_join(caps)
    return t.mutate(outcome=t.outcome.clip(-t.cap, t.cap)).select(*EVIDENCE)
