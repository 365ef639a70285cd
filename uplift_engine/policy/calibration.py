"""What a score is worth in outcome units, learnt on training units alone.

A model's out-of-fold scores are taken at their word unless the training outcomes contradict them. Any other score is
a mere ranking: it is cut into pieces, and each piece gets its measured effect, smoothed to be monotone.
"""

import ibis
import ibis.expr.types as ir

from uplift_engine.conventions import Z_95
from uplift_engine.expressions.query import query

PIECE_COUNT = 20
NO_BOUND = 1e308

# One row for each treated arm and each training unit that is in it or in the control.
TRAINING = {
    "experiment": "int64",
    "arm": "string",
    "is_control": "boolean",
    "score": "float64",
    "is_effect": "boolean",  # the score is a model's out-of-fold estimate of the effect
    "fold": "int64",
    "outcome": "float64",
    "conversions": "float64",
    "probability": "float64",
    "cluster": "string",  # NULL where units are independent
}
# One row for each arm and range of scores (score_from, score_to].
PIECES = {
    "experiment": "int64",
    "arm": "string",
    "option": "int64",
    "piece": "int64",
    "keeps_score": "boolean",
    **dict.fromkeys(("score_from", "score_to", "score_min", "score_max", "direction", "nudge"), "float64"),
    **dict.fromkeys(("uplift", "uplift_low", "uplift_high"), "float64"),
    **dict.fromkeys(("outcome_control", "outcome_treated", "conversions_per_outcome"), "float64"),
}
ARM = ["experiment", "arm"]
PIECE = [*ARM, "score_to"]


@query(training=TRAINING)
def score_pieces(training: ir.Table) -> ir.Table:
    t = _measured(_in_pieces(_centred(training.filter(training.score.notnull()))))
    arm, in_order = ibis.window(group_by=ARM), ibis.window(group_by=ARM, order_by="score_to")
    t = t.mutate(piece=ibis.row_number().over(in_order), average=(t.n * t.effect).sum().over(arm) / t.n.sum().over(arm))
    trend = (t.n * (t.effect - t.average) * t.piece).sum().over(arm)
    # Mallows' rule: the scores stay unless their excess error is larger than the noise that the pieces would bring.
    excess = (t.n * ((t.effect - t.mean_score) ** 2 - 2 * t.variance)).sum().over(arm)
    t = t.mutate(direction=ibis.ifelse(t.is_effect | (trend >= 0), 1.0, -1.0), keeps_score=t.is_effect & (excess <= 0))
    t = t.join(_monotone(t), [*ARM, "piece"])
    block = ibis.window(group_by=[*ARM, "uplift"])
    reach = (t.n * t.n * t.variance).sum().over(block).sqrt() / t.n.sum().over(block) * Z_95
    return t.mutate(
        option=ibis.dense_rank().over(group_by="experiment", order_by="arm"),
        score_from=t.score_to.lag().over(in_order).fill_null(-NO_BOUND),
        score_to=ibis.ifelse(t.piece == t.piece.max().over(arm), NO_BOUND, t.score_to),
        nudge=t.variance.mean().over(arm).sqrt() * 1e-7,
        uplift_low=t.uplift - reach,
        uplift_high=t.uplift + reach,
    ).select(*PIECES)


def calibrated_uplift(rows: ir.Table) -> ir.Value:
    """The effect expected of a `score` in its piece. A tiny nudge keeps the ranking among pieces of equal effect."""
    within = ((rows.score - rows.score_min) / (rows.score_max - rows.score_min).nullif(0)).fill_null(0.0)
    place = rows.piece + ibis.greatest(0.0, ibis.least(within, 0.999))
    return ibis.ifelse(rows.keeps_score, rows.score, rows.uplift + rows.direction * rows.nudge * place)


def _centred(rows: ir.Table) -> ir.Table:
    """Takes out each fold's offset, which runs against that fold's own outcomes."""
    folds = rows.group_by(*ARM, "fold").aggregate(fold_mean=rows.score.mean())
    folds = folds.select(*ARM, "fold", offset=folds.fold_mean - folds.fold_mean.mean().over(group_by=ARM))
    rows = rows.join(folds, [*ARM, "fold"])
    rounded = (rows.score - rows["offset"]).cast("float32").cast("float64")  # a constant model stays constant
    return rows.mutate(score=ibis.ifelse(rows.is_effect, rounded, rows.score))


def _in_pieces(rows: ir.Table) -> ir.Table:
    shares = [step / PIECE_COUNT for step in range(1, PIECE_COUNT)]
    edges = rows.group_by(ARM).aggregate(edges=rows.score.quantile(shares))
    edges = edges.select(*ARM, score_to=edges.edges.concat(ibis.literal([NO_BOUND])).unnest()).distinct()
    edges = edges.mutate(score_from=edges.score_to.lag().over(group_by=ARM, order_by="score_to").fill_null(-NO_BOUND))
    return rows.join(edges, [*ARM, rows.score > edges.score_from, rows.score <= edges.score_to])


def _measured(rows: ir.Table) -> ir.Table:
    """Each piece's weighted means and their difference. A piece that lacks an arm borrows that arm's overall mean."""
    w, y = 1 / rows.probability, rows.outcome
    side = [*PIECE, "is_effect", "is_control"]
    t = rows.group_by(*side, "cluster").aggregate(
        **{"n": rows.count(), "s": rows.score.sum(), "lowest": rows.score.min(), "highest": rows.score.max()},
        **{"w": w.sum(), "wy": (w * y).sum(), "wc": (w * rows.conversions).sum()},
        **{"ww": (w * w).sum(), "wwy": (w * w * y).sum(), "wwyy": (w * w * y * y).sum()},
    )
    products = {"ww": t.w * t.w, "wwy": t.w * t.wy, "wwyy": t.wy * t.wy}
    t = t.group_by(side).aggregate(
        lowest=t.lowest.min(),
        highest=t.highest.max(),
        **{name: t[name].sum() for name in ("n", "s", "w", "wy", "wc")},
        **{name: ibis.ifelse(t.cluster.isnull(), t[name], product).sum() for name, product in products.items()},
    )
    mean = t.wy / t.w
    t = t.mutate(mean=mean, variance=(t.wwyy - 2 * mean * t.wwy + mean * mean * t.ww).abs() / (t.w * t.w))
    is_treated = ~t.is_control
    overall = t.group_by(ARM).aggregate(
        all_control=t.wy.sum(where=t.is_control) / t.w.sum(where=t.is_control),
        all_treated=t.wy.sum(where=is_treated) / t.w.sum(where=is_treated),
        conversions_per_outcome=(t.wc.sum(where=is_treated) / t.wy.sum(where=is_treated).nullif(0)).fill_null(0.0),
    )
    t = t.group_by(*PIECE, "is_effect").aggregate(
        n=t.n.sum().cast("float64"),
        mean_score=t.s.sum() / t.n.sum(),
        score_min=t.lowest.min(),
        score_max=t.highest.max(),
        outcome_control=t["mean"].max(where=t.is_control),
        outcome_treated=t["mean"].max(where=is_treated),
        variance=t.variance.sum(),
    )
    t = t.join(overall, ARM)
    t = t.mutate(
        outcome_control=t.outcome_control.fill_null(t.all_control),
        outcome_treated=t.outcome_treated.fill_null(t.all_treated),
    )
    return t.mutate(effect=t.outcome_treated - t.outcome_control).filter(ibis._.effect.notnull())


def _monotone(pieces: ir.Table) -> ir.Table:
    """Isotonic regression by its max-min formula over the means of all runs of pieces."""
    ends = pieces.select(*ARM, "piece", "n", "direction", total=pieces.n * pieces.effect * pieces.direction)
    runs = ends.join(pieces.select(*ARM, start="piece"), [*ARM]).filter(ibis._.start <= ibis._.piece)
    run = [*ARM, "start"]
    so_far = ibis.window(group_by=run, order_by="piece", rows=(None, 0))
    runs = runs.mutate(level=runs.total.sum().over(so_far) / runs.n.sum().over(so_far))
    runs = runs.mutate(level=runs.level.min().over(group_by=run, order_by="piece", rows=(0, None)))
    return runs.group_by(*ARM, "piece").aggregate(uplift=runs.level.max() * runs.direction.max())
