"""Where to stop along one arm's ranking: at the peak of its curve, or where the evidence ends."""

import ibis
import ibis.expr.types as ir

from uplift_engine.expressions.query import query

RANKING = ["experiment", "model", "arm"]
_KEYS = dict.fromkeys(RANKING, "string")
# `cost` and `value` are averages over units. `direction` is 1 where the effect rises with the score, else -1.
RANKINGS = {**_KEYS, "lower_is_better": "boolean", **dict.fromkeys(("direction", "cost", "value"), "float64")}
CURVE = {**_KEYS, "share": "float64", "lift": "float64"}
DECILES = {**_KEYS, "bucket": "int64", "effect_low": "float64", "effect_high": "float64"}


@query(rankings=RANKINGS, curve=CURVE, deciles=DECILES)
def ranking_cuts(rankings: ir.Table, curve: ir.Table, deciles: ir.Table) -> ir.Table:
    """The supported cut is the last decile before the first that does not significantly beat `break_even`."""
    sign = ibis.ifelse(rankings.lower_is_better, -1.0, 1.0)
    rankings = rankings.select(
        *RANKING,
        sign=sign,
        highest_first=sign * rankings.direction > 0,
        break_even=(rankings.cost / rankings.value.nullif(0)).fill_null(0.0),
    )
    t = curve.join(rankings, RANKING)
    t = t.mutate(gain=ibis.ifelse(t.share == 0, 0.0, t.share * t.lift))
    whole = ibis.ifelse(t.share == 1, t.gain, 0.0).sum().over(group_by=RANKING)
    t = t.mutate(
        gain=ibis.ifelse(t.highest_first, t.gain, whole - t.gain),
        peak_share=ibis.ifelse(t.highest_first, t.share, ((1 - t.share) * 100).round() / 100),
    )
    t = t.filter(t.gain.notnull())
    order = [ibis.desc(t.sign * t.gain - t.break_even * t.peak_share), t.peak_share]
    peaks = t.filter(ibis.row_number().over(group_by=RANKING, order_by=order) == 0)

    t = deciles.join(rankings, RANKING)
    pays = (ibis.ifelse(t.sign > 0, t.effect_low, -t.effect_high) > t.break_even).fill_null(False)
    before = ibis.ifelse(t.highest_first, t.bucket - 1, 10 - t.bucket).cast("float64")
    supported = t.group_by(RANKING).aggregate(supported_share=before.min(where=~pays).fill_null(10.0) / 10)
    return peaks.join(supported, RANKING).select(
        *RANKING, "peak_share", "supported_share", "break_even", "highest_first"
    )
