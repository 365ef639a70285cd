"""Estimates that weigh a whole ranking: the areas, the slope of the best linear predictor, top less bottom."""

from fractions import Fraction

import ibis
import ibis.expr.types as ir

from uplift_engine.expressions.evaluation.blocks import BLOCKS, RUNNING, TOTALS
from uplift_engine.expressions.evaluation.inputs import Output, joined, null, ratio
from uplift_engine.expressions.evaluation.moments import (
    LINEAR,
    MOMENTS,
    SIDES,
    Form,
    add,
    applied,
    as_columns,
    on_side,
    scaled,
    squared,
    stored,
)
from uplift_engine.expressions.evaluation.ranges import adjusted_effect, adjusted_form, overlap
from uplift_engine.expressions.query import query

# `gain_area` is auuc with the random line left in: it tells how auuc and the average effect vary together.
AREAS = ("autoc", "rate_qini", "auuc", "gain_area", "blp_slope", "top_less_bottom")
GROUP_PERCENT = 20
_UNADJUSTED = ("auuc", "gain_area")
_ENDS = {"top": (0, GROUP_PERCENT), "bottom": (100 - GROUP_PERCENT, 100)}
_BASES = {"treated": "treated_w", "control": "control_w", "all": "all_n"}
_EULER = 0.5772156649015329
_SERIES_FROM = 12


@query(blocks=BLOCKS, totals=TOTALS)
def block_influences(blocks: ir.Table, totals: ir.Table) -> ir.Table:
    """For each block and area, its part of the value and the form of its units' influence."""
    t = _with_weights(blocks, totals)
    below = ibis.cumulative_window(group_by="ranking", order_by=ibis.desc("block"))
    tails = t.select(
        *("ranking", "block"),
        # Each unit pushes those below it down a rank, which is part of its influence.
        autoc_push=(t.harmonic_step * t.excess).sum().over(below),
        qini_push=t.excess.sum().over(below),
        lift_push=(t.lift * t.width).sum().over(below),
        **{f"{side}_pull": t[f"{side}_share"].sum().over(below) for side in SIDES},
        **{f"{side}_level": (t[f"{side}_share"] * t[f"{side}_y"]).sum().over(below) for side in SIDES},
    )
    whole = t.group_by("ranking").aggregate(
        score_variance=(t.score * t.score * t.all_n / t.total_all_n).sum(),
        score_product=(t.score * t.excess).sum(),
        **{f"{end}_{name}": (t[name] * t[f"{end}_part"]).sum() for end in _ENDS for name in LINEAR if name[-1] != "y"},
    )
    whole = whole.select(
        *("ranking", "score_variance", "score_product"),
        spread=adjusted_effect(whole, "top_") - adjusted_effect(whole, "bottom_"),
        **as_columns({end: adjusted_form(whole, f"{end}_") for end in _ENDS}),
    )
    t = joined(joined(t, tails, on=["ranking", "block"]), whole)
    t = t.mutate(slope_weight=ibis.ifelse(t.is_split, ratio(t.score, t.score_variance), ibis.null()))
    values = {
        "autoc": t.autoc_weight * t.excess,
        "rate_qini": t.qini_weight * t.excess,
        "auuc": ibis.ifelse(t.is_split, t.height * (t.lift - t.average), 0.0),
        "blp_slope": t.slope_weight * t.excess,
        "top_less_bottom": ibis.ifelse(t.is_split, t.spread * t.all_n / t.total_all_n, 0.0),
    }
    values["gain_area"] = t.height * t.lift
    raw = t.select(
        "ranking", "low", *MOMENTS, **{f"{name}_value": values[name] for name in AREAS}, **as_columns(_forms(t))
    )
    return _centred(raw)


INFLUENCES = Output(block_influences)


@query(influences=INFLUENCES, totals=TOTALS)
def area_estimates(influences: ir.Table, totals: ir.Table) -> ir.Table:
    """One row per ranking and area, with its variance for independent units."""
    t = influences
    columns: dict[str, ir.Value] = {}
    for name in AREAS:
        form = stored(t, name)
        columns |= {f"{name}_value": t[f"{name}_value"].sum(), f"{name}_variance": squared(form, t).sum()}
        for side in SIDES:
            slope = form[f"{side}_wy" if name in _UNADJUSTED else f"{side}_wr"]
            square = slope * slope * t[f"{side}_ww"]
            cube = square * slope * ratio(t[f"{side}_ww"], t[f"{side}_w"])
            columns |= {
                f"{name}_{side}_2": square.sum(),
                f"{name}_{side}_3": cube.sum(),
                f"{name}_{side}_reach": cube.abs().sum(),
            }
    t = joined(t.group_by("ranking").aggregate(**columns), totals)
    t = t.mutate(metric=ibis.literal(list(AREAS)).unnest())

    def pick(part: str) -> ir.Value:
        return t.metric.cases(*((name, t[f"{name}_{part}"]) for name in AREAS))

    is_plain = t.metric.isin(_UNADJUSTED)
    parts = ["value", "variance", *(f"{side}_{part}" for side in SIDES for part in ("2", "3", "reach"))]
    t = t.select(
        "ranking",
        "metric",
        **{part: pick(part) for part in parts},
        size=ibis.cases((t.is_binary, 1.0), (is_plain, t.y_size), else_=t.r_size),
        lean=ibis.ifelse(is_plain, t.y_lean, t.r_lean),
    )
    return t.select(
        *("ranking", "metric", "value", "variance"),
        jump=add(ratio(t[f"{side}_reach"], t[f"{side}_2"]) ** 2 for side in SIDES).fill_null(0.0) * t["size"],
        skew=ratio(t.treated_3 + t.control_3, t.treated_2 + t.control_2).fill_null(0.0) * t.lean,
        degrees=null(),
    )


def _with_weights(blocks: ir.Table, totals: ir.Table) -> ir.Table:
    """Each block's weight in the areas, which is the mean of its ranks' weights, and the lift down to its end."""
    t = joined(blocks, totals)
    t = t.select(
        *("ranking", "block", "low", "above_all_n", "next_n", *MOMENTS),
        *(f"total_{name}" for name in RUNNING),
        **{f"end_{name}": t[f"above_{name}"] + t[name] for name in RUNNING},
        **as_columns({"excess": adjusted_form(t, "total_")}),
        average=ratio(t.total_treated_wy, t.total_treated_w) - ratio(t.total_control_wy, t.total_control_w),
        score=t.all_s / t.all_n - t.total_all_s / t.total_all_n,
        is_split=t.all_n < t.total_all_n,
        **{
            f"{end}_part": overlap(t.above_all_n, t.all_n, t.total_all_n * first / 100, t.total_all_n * last / 100)
            for end, (first, last) in _ENDS.items()
        },
    )
    t = t.mutate(
        **{f"harmonic_{name}": _harmonic(t[f"{name}_all_n"]) for name in ("above", "end", "total")},
        **{f"{side}_y": ratio(t[f"end_{side}_wy"], t[f"end_{side}_w"]) for side in SIDES},
        excess=applied(stored(t, "excess"), t),
        width=(t.all_n + t.next_n) / 2 / t.total_all_n,
    )
    mean_harmonic = t.harmonic_end + (t.harmonic_end - t.harmonic_above) * t.above_all_n / t.all_n
    height = t.width * t.end_all_n / t.total_all_n
    has_both = (t.end_treated_w > 0) & (t.end_control_w > 0)
    return t.mutate(
        autoc_weight=t.harmonic_total - mean_harmonic,
        qini_weight=0.5 - (t.above_all_n + t.end_all_n) / 2 / t.total_all_n,
        harmonic_step=(t.harmonic_end - t.harmonic_above) / t.all_n,
        height=height,
        # Until both arms have appeared, the curve is taken to follow the random line.
        lift=(t.treated_y - t.control_y).fill_null(t.average),
        **{f"{side}_share": ibis.ifelse(has_both, height / t[f"end_{side}_w"], 0.0) for side in SIDES},
        **{f"{side}_y": t[f"{side}_y"].fill_null(0.0) for side in SIDES},
    )


def _forms(t: ir.Table) -> dict[str, Form]:
    excess, total = stored(t, "excess"), t.total_all_n
    autoc, qini, slope = (scaled(excess, t[f"{name}_weight"]) for name in ("autoc", "qini", "slope"))
    autoc["all_n"] += t.excess * (t.harmonic_step * t.end_all_n - 1) / t.all_n - t.autoc_push
    qini["all_n"] += (t.excess / 2 - t.qini_push) / total
    slope["all_n"] -= t.slope_weight * t.score * ratio(t.score_product, t.score_variance) / total

    own = t.all_n / 2 / total
    gain = {"all_n": (t.lift_push - t.qini_push + t.excess / 2 - t.average * (1 - t.end_all_n / total + own)) / total}
    auuc = dict(gain)
    for side, sign in zip(SIDES, (1, -1), strict=True):
        pull, level, half = t[f"{side}_pull"], t[f"{side}_level"], ratio(0.5, t[f"total_{side}_w"])
        gain |= {f"{side}_wy": pull * sign, f"{side}_w": level * -sign}
        auuc |= {f"{side}_wy": (pull - half) * sign, f"{side}_w": level * -sign}

    top, bottom = stored(t, "top"), stored(t, "bottom")
    spread = {moment: top[moment] * t.top_part - bottom[moment] * t.bottom_part for moment in top}
    return dict(zip(AREAS, (autoc, qini, auuc, gain, slope, spread), strict=True))


def _centred(raw: ir.Table) -> ir.Table:
    """Makes influences sum to zero within each arm, whose weights were scaled to a fixed total, and overall."""
    offsets = raw.group_by("ranking").aggregate(
        **{
            f"{name}_{side}": ratio(applied(on_side(stored(raw, name), side), raw).sum(), raw[base].sum())
            for name in AREAS
            for side, base in _BASES.items()
        }
    )
    t = joined(raw, offsets)
    moved = {
        f"{name}__{base}": t[f"{name}__{base}"] - t[f"{name}_{side}"] for name in AREAS for side, base in _BASES.items()
    }
    return t.mutate(**moved).select(*raw.columns)


def _harmonic(n: ir.Value) -> ir.Value:
    """1 + 1/2 + ... + 1/n, to 1e-11."""
    inverse = 1 / (n * n)
    series = n.ln() + _EULER + 0.5 / n - inverse * (1 / 12 - inverse * (1 / 120 - inverse / 252))
    exact = [float(sum(Fraction(1, term) for term in range(1, count + 1))) for count in range(_SERIES_FROM)]
    return ibis.ifelse(n >= _SERIES_FROM, series, ibis.literal(exact)[n.floor().cast("int32")])
