"""The evidence: all that an experiment shows of each unit, in the one form that effects, curves and policies read."""

import ibis
import ibis.expr.types as ir

from uplift_engine.conventions import FOLDS
from uplift_engine.expressions.evaluation.inputs import CONTROL, OTHER, TREATED, UNITS, Output, joined, ratio
from uplift_engine.expressions.evaluation.moments import SIDES, doubly_robust_score, unit_letters
from uplift_engine.expressions.query import query

# One row for each model, contrast and unit.
EVIDENCE = {
    **UNITS,
    **dict.fromkeys(("model", "arm", "unit_id", "round"), "string"),
    "model_version": "int32",
    "fold": "int32",
    "is_deciding": "boolean",  # effects and policies read the row
    "is_ranked": "boolean",  # curves and metrics read it
    "is_out_of_sample": "boolean",  # the score and the predictions were made without the unit
    "instability": "float64",  # the share of the ranking that hangs on the other units' noise
}
_OF_RANKING = ("arm", "model_version", "instability")


@query(rows=EVIDENCE | {"final_score": "float64"})
def ranked_within_folds(rows: ir.Table) -> ir.Table:
    """Gives each unit the final model's score at the rank that it has in its own fold.

    Fold models differ in level and spread, and do so against their own fold's outcomes, so their scores cannot be
    pooled. On the final model's scale, a threshold takes the same share of the units as it does in the list.
    """
    t = rows.mutate(place=_place(rows, "score", "ranking", "fold"), final_place=_place(rows, "final_score", "ranking"))
    rankings = t.group_by("ranking").aggregate(
        units=t.count(),
        product=((t.place - 0.5) * (t.final_place - 0.5)).sum(),
        spread=((t.place - 0.5) ** 2).sum(),
        final_spread=((t.final_place - 0.5) ** 2).sum(),
    )
    # Leaving out a fold takes 1 / FOLDS of the noise out of a ranking, and none of the signal.
    agreement = ratio(rankings.product * rankings.product.abs(), rankings.spread * rankings.final_spread)
    instability = ibis.ifelse(rankings.final_spread > 0, ibis.least((1 - agreement.fill_null(0.0)) * FOLDS, 1.0), 0.0)
    t = joined(t.drop("instability"), rankings.select("ranking", "units", instability=ibis.greatest(instability, 0.0)))
    position = ibis.row_number().over(group_by="ranking", order_by="final_score")
    scale = rows.select("ranking", position=position, scaled="final_score")
    t = joined(t.mutate(position=(t.place * t.units).floor()), scale, on=["ranking", "position"])
    return t.mutate(score=t.scaled).select(*EVIDENCE)


@query(evidence=EVIDENCE)
def side_levels(evidence: ir.Table) -> ir.Table:
    """Each side's mean residual, and what stretches its weights to stand for all units."""
    rows = _with_letters(evidence)
    t = rows.group_by("ranking").aggregate(
        units=rows.count(),
        population=rows.v.sum(),
        **{name: rows[name].max() for name in _OF_RANKING},
        **{f"{side}_w": (rows.v * rows.w).sum(where=rows.side == code) for side, code in SIDES.items()},
        **{f"{side}_wr": (rows.v * rows.w * rows.r).sum(where=rows.side == code) for side, code in SIDES.items()},
    )
    return t.select(
        *("ranking", "units", *_OF_RANKING),
        **{f"{side}_stretch": ratio(t.population, t[f"{side}_w"]) for side in SIDES},
        **{f"{side}_level": ratio(t[f"{side}_wr"], t[f"{side}_w"]) for side in SIDES},
    )


@query(evidence=EVIDENCE, sides=Output(side_levels))
def doubly_robust_scores(evidence: ir.Table, sides: ir.Table) -> ir.Table:
    """Adds each unit's `effect`, whose mean is the adjusted effect, and its `weight` within its side."""
    t = joined(
        _with_letters(evidence),
        sides.select("ranking", *(f"{side}_{x}" for side in SIDES for x in ("stretch", "level"))),
    )
    stretch = t.side.cases((TREATED, t.treated_stretch), (CONTROL, -t.control_stretch), else_=0.0)
    level = ibis.ifelse(t.side == TREATED, t.treated_level, t.control_level)
    return t.select(
        *EVIDENCE,
        weight=ibis.ifelse(t.side == OTHER, 0.0, t.w * stretch.abs()),
        effect=doubly_robust_score(t, stretch, level, t.treated_level - t.control_level),
    )


def _with_letters(evidence: ir.Table) -> ir.Table:
    rows = evidence.mutate(origin=0.0)
    return rows.mutate(**{name: value for name, value in unit_letters(rows).items() if name in "vwrd"})


def _place(rows: ir.Table, score: str, *group: str) -> ir.Value:
    """From 0 to 1. Tied units share the middle of their ranks."""
    below = ibis.rank().over(group_by=group, order_by=score)
    tied, units = (rows.ranking.count().over(group_by=keys) for keys in ([*group, score], group))
    return (below + tied / 2) / units
