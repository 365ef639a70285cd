"""Estimates and variances over ranges of a ranking: the top 7%, the third decile, all units.

A range takes the same fraction of every unit of a block that it cuts. Variances hold the range's thresholds fixed.
"""

import ibis
import ibis.expr.types as ir

from uplift_engine.expressions.evaluation.blocks import BLOCKS, SUM_ROUNDING, TOTALS
from uplift_engine.expressions.evaluation.inference import bessel, joint_bessel, welch_degrees
from uplift_engine.expressions.evaluation.inputs import UNITS, Output, joined, ratio
from uplift_engine.expressions.evaluation.moments import (
    LINEAR,
    MOMENTS,
    SIDES,
    Form,
    applied,
    as_columns,
    crossed,
    on_side,
    scaled,
    squared,
    stored,
    sums,
    unit_letters,
    unit_moments,
)
from uplift_engine.expressions.query import query

BUCKET_COUNTS = (2, 4, 5, 10, 20)
TOP_PERCENTS = (10, 20, 30)
MOST_CLUSTERS = 20_000  # more are pooled into this many, which moves a standard error by about 0.5%

# `by_arm` ranges take their share of each arm separately, and start and end on whole tenths.
RANGES = {"first": "int32", "last": "int32", "by_arm": "boolean"}
KEYS = ["ranking", *RANGES]
_POSITIONS = {"all": "all_n", "treated": "treated_w", "control": "control_w"}
_SIGNS = {"treated": 1, "control": -1}


@query()
def standard_ranges() -> ir.Table:
    """The percents at which the curve's points, the buckets and the top shares of each arm start and end."""
    spans = {(0, last) for last in range(101)}
    spans |= {(first, first + 100 // count) for count in BUCKET_COUNTS for first in range(0, 100, 100 // count)}
    codes = [first * 1000 + last for first, last in sorted(spans)] + [-last for last in TOP_PERCENTS]
    t = ibis.literal(codes).unnest().name("code").as_table()
    first, last = (t.code.abs() // 1000).cast("int32"), (t.code.abs() % 1000).cast("int32")
    return t.select(first=first, last=last, by_arm=t.code < 0)


@query(blocks=BLOCKS, totals=TOTALS, ranges=RANGES)
def range_estimates(blocks: ir.Table, totals: ir.Table, ranges: ir.Table) -> ir.Table:
    """Each range's estimates, their forms, and their variances for independent units."""
    t = _overlaps(blocks, totals, ranges)
    part = {name: t[f"{name.split('_')[0]}_part"] for name in MOMENTS}
    t = t.group_by(KEYS).aggregate(
        score_threshold=t.low.min(where=t.all_part > 0),
        **{name: (t[name] * part[name]).sum() for name in MOMENTS},
        **{f"twice_{name}": (t[name] * part[name] * part[name]).sum() for name in MOMENTS},
    )
    t = joined(t, totals.mutate(**as_columns({"score": adjusted_form(totals, "total_")})))
    score, stretch = stored(t, "score"), ratio(t.total_all_n, t.all_n)
    t = t.mutate(
        **{f"{side}_y": ratio(t[f"{side}_wy"], t[f"{side}_w"]) for side in SIDES},
        **{f"{side}_draws": ratio(t[f"{side}_w"] ** 2, t[f"twice_{side}_ww"]) for side in SIDES},
        **{f"{side}_excess": applied(on_side(score, side), t) * stretch for side in SIDES},
        excess=applied(score, t) * stretch,
    )
    t = t.mutate(**as_columns(_forms(t)))
    exact = {side: ibis.ifelse(t.is_binary, 1.0, bessel(t[f"{side}_draws"])) for side in SIDES}
    t = t.mutate(
        **{f"{side}_variance": squared(on_side(stored(t, "lift"), side), t, "twice_") * exact[side] for side in SIDES},
        correction=ibis.ifelse(t.is_binary, 1.0, joint_bessel(t.treated_draws, t.control_draws)),
    )

    def variance(name: str) -> ir.Value:
        inside, everywhere = stored(t, name), stored(t, f"{name}_all")
        total = squared(inside, t, "twice_")
        if everywhere:
            total += crossed(inside, everywhere, t) * 2 + squared(everywhere, t, "total_")
        return total * t.correction

    fixed = [(t[f"{side}_wy"] + t[f"{side}_w"] * t.origin) / t[f"total_{side}_w"].nullif(0) for side in SIDES]
    return t.select(
        *KEYS,
        *("score_threshold", "all_n", "all_s", "treated_n", "control_n", "treated_w", "control_w"),
        *(name for name in t.columns if "__" in name),
        *("treated_draws", "control_draws", "treated_y", "control_y", "treated_variance", "control_variance"),
        **{f"{side}_step": ratio(t[f"twice_{side}_ww"], t[f"{side}_w"] ** 2) for side in SIDES},
        independence=ratio(t.twice_all_n, t.all_n),
        adjusted=adjusted_effect(t),
        toc=t.excess,
        fixed=fixed[0] - fixed[1],
        lift_variance=t.treated_variance + t.control_variance,
        **{f"{name}_variance": variance(name) for name in ("adjusted", "toc", "fixed")},
        degrees=ibis.ifelse(t.is_binary, ibis.null(), welch_degrees(t.treated_draws, t.control_draws)),
        is_clustered=False,
    )


ESTIMATES = Output(range_estimates)


@query(range_estimates=ESTIMATES, units=UNITS, blocks=BLOCKS, totals=TOTALS)
def clustered_range_estimates(
    range_estimates: ir.Table, units: ir.Table, blocks: ir.Table, totals: ir.Table
) -> ir.Table:
    """The same table with the variances of a jackknife that leaves out one cluster at a time.

    A large cluster pulls its arm's mean towards itself, so its plain residual understates its noise.
    """
    estimates = range_estimates
    rows = in_blocks(units, blocks.select("ranking", "low", "piece"), totals)
    rows = rows.select("ranking", "piece", pool=rows.cluster % MOST_CLUSTERS, **unit_moments(rows))
    cells = rows.group_by("ranking", "pool", "piece").aggregate(**sums(rows, LINEAR))
    whole = cells.group_by("ranking", "pool").aggregate(**sums(cells, LINEAR, "total_{}".format))
    parts = _overlaps(blocks, totals, estimates.select(*RANGES).distinct())
    t = joined(cells, parts.select(*KEYS, "piece", *(f"{side}_part" for side in _POSITIONS)), on=["ranking", "piece"])
    inside = t.group_by(*KEYS, "pool").aggregate(
        **{name: (t[name] * t[f"{name.split('_')[0]}_part"]).sum() for name in LINEAR}
    )
    forms = (name for name in estimates.columns if "__" in name)
    t = joined(estimates.select(*KEYS, *forms, **{f"{side}_size": name for side, name in _POSITIONS.items()}), whole)
    t = joined(t, inside, on=[*KEYS, "pool"], how="left")
    t = t.mutate(**{f"{side}_share": ratio(t[x], t[f"{side}_size"]).fill_null(0.0) for side, x in _POSITIONS.items()})
    rest = {prefix + name: 1 - t[f"{name.split('_')[0]}_share"] for name in LINEAR for prefix in ("", "total_")}
    t = t.mutate(**{name: ratio(t[name], share).fill_null(0.0) for name, share in rest.items()})
    influence = {name: applied(stored(t, name), t) for name in ("lift", "adjusted", "toc", "fixed")}
    influence |= {name: influence[name] + applied(stored(t, f"{name}_all"), t, "total_") for name in ("toc", "fixed")}
    influence |= {side: applied(on_side(stored(t, "lift"), side), t) for side in SIDES}
    t = t.select(*KEYS, *(f"{side}_share" for side in SIDES), **influence)
    found = t.group_by(KEYS).aggregate(
        **{f"{name}_squares": (t[name] * t[name]).sum() for name in influence},
        **{f"{side}_count": t.count(where=t[f"{side}_share"] > SUM_ROUNDING).cast("float64") for side in SIDES},
        **{f"{side}_pools": ratio(1.0, (t[f"{side}_share"] ** 2).sum()) for side in SIDES},
    )
    t = joined(estimates, found, on=KEYS)
    t = t.mutate(correction=joint_bessel(t.treated_count, t.control_count))
    return t.mutate(
        **{f"{name}_variance": t[f"{name}_squares"] / t.correction for name in influence},
        **{f"{side}_draws": t[f"{side}_pools"] for side in SIDES},
        degrees=welch_degrees(t.treated_pools, t.control_pools),
        is_clustered=True,
    ).select(*estimates.columns)


def in_blocks(units: ir.Table, blocks: ir.Table, totals: ir.Table) -> ir.Table:
    """Units with their letters and the columns of the block that they fall in."""
    rows = joined(units, totals)
    rows = rows.select(*rows.columns, **unit_letters(rows))
    rows, blocks = rows.view(), blocks.view()
    return rows.asof_join(blocks, rows.score >= blocks.low, "ranking").drop("ranking_right")


def adjusted_effect(t: ir.Table, prefix: str = "") -> ir.Value:
    """The doubly robust effect in a set of units: the mean prediction, plus the arms' difference in residuals."""
    treated, control = (ratio(t[f"{prefix}{side}_wr"], t[f"{prefix}{side}_w"]) for side in SIDES)
    return ratio(t[f"{prefix}all_d"], t[f"{prefix}all_n"]) + treated - control


def adjusted_form(t: ir.Table, prefix: str = "") -> Form:
    """The form of that effect: a unit's doubly robust score less the mean of the set, over the set's size."""
    size = t[f"{prefix}all_n"]
    form = {"all_d": ratio(1.0, size), "all_n": -ratio(t[f"{prefix}all_d"], size**2)}
    for side, sign in _SIGNS.items():
        weight = t[f"{prefix}{side}_w"]
        form |= {f"{side}_wr": ratio(sign, weight), f"{side}_w": ratio(t[f"{prefix}{side}_wr"] * -sign, weight**2)}
    return form


def overlap(start: ir.Value, size: ir.Value, first: ir.Value, last: ir.Value) -> ir.Value:
    """The fraction of [start, start + size] that lies between first and last."""
    return ibis.greatest(ratio(ibis.least(start + size, last) - ibis.greatest(start, first), size), 0.0)


def _overlaps(blocks: ir.Table, totals: ir.Table, ranges: ir.Table) -> ir.Table:
    """One row per range and piece that meet, with the part of the piece's units that the range takes."""
    pieces = blocks.group_by("ranking", "piece").aggregate(
        low=blocks.low.min(),
        **{f"above_{name}": blocks[f"above_{name}"].min() for name in _POSITIONS.values()},
        **sums(blocks, MOMENTS),
    )
    t = joined(pieces, totals.select("ranking", *(f"total_{name}" for name in _POSITIONS.values())))
    t = joined(t, ranges, on=[], how="cross")
    meets = (t.above_all_n * 100 <= t["last"] * t.total_all_n) & (
        (t.above_all_n + t.all_n) * 100 > t["first"] * t.total_all_n
    )
    t = t.filter(t.by_arm | meets)

    def part(name: str) -> ir.Value:
        total = t[f"total_{name}"]
        return overlap(t[f"above_{name}"], t[name], t["first"] * total / 100, t["last"] * total / 100)

    t = t.mutate(all_part=part("all_n"))
    return t.mutate(**{f"{side}_part": ibis.ifelse(t.by_arm, part(f"{side}_w"), t.all_part) for side in SIDES})


def _forms(t: ir.Table) -> dict[str, Form]:
    """Forms for the units inside a range, and under `_all` what is added for every unit of the ranking."""
    lift: Form = {}
    fixed: Form = {}
    fixed_all: Form = {}
    for side, sign in _SIGNS.items():
        share, overall = ratio(sign, t[f"{side}_w"]), ratio(sign, t[f"total_{side}_w"])
        lift |= {f"{side}_wy": share, f"{side}_w": -share * t[f"{side}_y"]}
        fixed |= {f"{side}_wy": overall, f"{side}_w": overall * t.origin}
        fixed_all[f"{side}_w"] = -overall * overall.abs() * (t[f"{side}_wy"] + t[f"{side}_w"] * t.origin)
    toc, toc_all = scaled(stored(t, "score"), ratio(t.total_all_n, t.all_n)), scaled(stored(t, "score"), -1)
    toc["all_n"] -= ratio(t.excess, t.all_n)
    for side in SIDES:
        # An arm's weights are scaled to a fixed total, so a further unit in it shrinks that arm's part.
        toc_all[f"{side}_w"] -= ratio(t[f"{side}_excess"], t[f"total_{side}_w"])
        toc_all["all_n"] += t[f"{side}_excess"] / t.total_all_n
    adjusted = adjusted_form(t)
    return {"lift": lift, "adjusted": adjusted, "toc": toc, "toc_all": toc_all, "fixed": fixed, "fixed_all": fixed_all}
