"""The areas of scikit-uplift and causalml, each with that library's scale and its rule for an empty arm.

Both know two arms only, so other arms' units are passed over. Where probabilities vary, counts are weighted.
"""

from itertools import pairwise

import ibis
import ibis.expr.types as ir

from uplift_engine.expressions.evaluation.blocks import BLOCKS, TOTALS
from uplift_engine.expressions.evaluation.inputs import joined, ratio
from uplift_engine.expressions.evaluation.moments import SIDES, add
from uplift_engine.expressions.query import query

PEER_METRICS = ("sklift_qini_auc", "sklift_uplift_auc", "causalml_auuc", "causalml_qini")


@query(blocks=BLOCKS, totals=TOTALS)
def peer_areas(blocks: ir.Table, totals: ir.Table) -> ir.Table:
    """One row per ranking: the four areas, and how far each scikit-uplift area moves per unit of `auuc`."""
    t = joined(blocks.filter(blocks.treated_n + blocks.control_n > 0), totals)
    scale = {side: ratio(t[f"total_{side}_n"], t[f"total_{side}_w"]) for side in SIDES}
    t = t.select(
        "ranking",
        "block",
        size=add(t[f"{side}_w"] * scale[side] for side in SIDES),
        **{side: (t[f"above_{side}_w"] + t[f"{side}_w"]) * scale[side] for side in SIDES},
        **{
            f"{side}_y": ratio(t[f"above_{side}_wy"] + t[f"{side}_wy"], t[f"above_{side}_w"] + t[f"{side}_w"])
            for side in SIDES
        },
    )
    t = t.mutate(
        k=t.treated + t.control,
        width=(t["size"] + t["size"].lead().over(group_by="ranking", order_by="block").fill_null(0.0)) / 2,
        lift=t.treated_y - t.control_y,
        zero_filled=t.treated_y.fill_null(0.0) - t.control_y.fill_null(0.0),
    )
    has_both = t.lift.notnull()
    # causalml draws a line from the origin to the first point that has both arms.
    t = t.group_by("ranking").aggregate(
        sklift_gain=(t.width * t.k * t.zero_filled).sum(),
        sklift_qini=(t.width * t.treated * t.zero_filled).sum(),
        gain=(t.width * t.k * t.lift).sum(),
        qini=(t.width * t.treated * t.lift).sum(),
        early_gain=ibis.ifelse(has_both, 0.0, t.width * t.k * t.k).sum(),
        early_qini=ibis.ifelse(t.control > 0, 0.0, t.width * t.k).sum(),
        gain_slope=(t.lift / t.k).argmin(t.block, where=has_both),
        qini_slope=(t.lift * t.treated / t.k).argmin(t.block, where=has_both),
    )
    t = joined(t, totals)
    rate = {side: ratio(t[f"total_{side}_wy"], t[f"total_{side}_w"]) for side in SIDES}
    t = t.mutate(
        n=t.total_treated_n + t.total_control_n,
        effect=rate["treated"] - rate["control"],
        **{f"{side}_yes": t[f"total_{side}_n"] * rate[side] for side in SIDES},
        **{f"{side}_no": t[f"total_{side}_n"] * (1 - rate[side]) for side in SIDES},
    )
    t = t.mutate(gain_end=t.n * t.effect, qini_end=t.total_treated_n * t.effect)
    t = t.mutate(**{name: ibis.ifelse(t.is_binary, room, ibis.null()) for name, room in _perfect_areas(t).items()})
    return t.select(
        "ranking",
        sklift_qini_auc=ratio(t.sklift_qini - t.n * t.qini_end / 2, t.qini_room),
        sklift_uplift_auc=ratio(t.sklift_gain - t.n * t.gain_end / 2, t.gain_room),
        causalml_auuc=ratio(t.gain + t.early_gain * t.gain_slope + t.gain_end / 2, t.gain_end.abs() * (t.n + 1)),
        causalml_qini=ratio(t.qini + t.early_qini * t.qini_slope - t.n * t.qini_end / 2, t.qini_end.abs() * (t.n + 1)),
        qini_scale=ratio(t.n * t.total_treated_n, t.qini_room),
        uplift_scale=ratio(t.n * t.n, t.gain_room),
    )


def _perfect_areas(t: ir.Table) -> dict[str, ir.Value]:
    """Between scikit-uplift's perfect curves and the random line."""
    sure = t.treated_yes + t.control_no
    top = t.treated_yes.sign()
    # Rounded, since the two counts may be equal and come from ratios.
    controls_first = t.control_yes - t.treated_no > 1e-7
    third = sure + ibis.ifelse(controls_first, t.control_yes, t.treated_no)
    third_lift = ibis.ifelse(
        controls_first, top - ratio(t.control_yes, t.total_control_n), ratio(t.treated_yes, t.total_treated_n)
    )
    corners = {
        "gain_room": [(sure, sure * top), (third, third * third_lift), (t.n, t.gain_end)],
        "qini_room": [(t.n - t.control_yes, t.treated_yes), (t.n, t.qini_end)],
    }
    start = (t.treated_yes, t.treated_yes)
    return {
        name: (
            add((x1 - x0) * (y0 + y1) for (x0, y0), (x1, y1) in pairwise([start, *points]))
            + t.treated_yes**2
            - t.n * points[-1][1]
        )
        / 2
        for name, points in corners.items()
    }
