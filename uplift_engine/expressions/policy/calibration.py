"""The effect to expect of each score: the measured one, shrunk for its noise.

An arm's average is drawn towards the other arms' and towards no effect. A model's scores vary around it along a line,
unless the outcomes contradict that. Any other score is a mere ranking: it is cut into pieces, and each piece gets its
measured effect, made monotone and drawn towards the average.
"""

import ibis
import ibis.expr.types as ir

from uplift_engine.conventions import Z_95
from uplift_engine.expressions.evaluation.blocks import BLOCKS
from uplift_engine.expressions.evaluation.inference import cluster_sums
from uplift_engine.expressions.evaluation.inputs import CONTROL, TREATED, joined, ratio
from uplift_engine.expressions.evaluation.moments import MOMENTS, SIDES, squared, sums
from uplift_engine.expressions.evaluation.ranges import adjusted_effect, adjusted_form
from uplift_engine.expressions.query import query

PIECE_COUNT = 20
NO_BOUND = 1e308
SLOPE_DOUBT = 0.5  # before the outcomes are seen, a model's slope is 1 give or take this
LEAST_SLOPE = 0.01  # keeps a model's ranking, which a limit needs
ELIGIBLE_DIFFER_ODDS = 0.05  # before the outcomes are seen, that the units at stake respond otherwise than the rest

ARM = ["experiment", "arm"]
_KEYS = {"experiment": "int64", "arm": "string"}
# One row for each treated arm and unit of the experiment. `stake` is the unit's value, or 0 if it is not eligible.
MEASURED = {
    **_KEYS,
    "side": "int8",
    "cluster": "int64",  # NULL where units are independent
    **dict.fromkeys(("score", "effect", "weight", "outcome", "conversions", "stake", "sampling_weight"), "float64"),
}
# One row for each treated arm: the best linear predictor's slope on the score, if there is one.
SLOPES = {
    **_KEYS,
    "slope": "float64",
    "slope_se": "float64",
    "is_effect": "boolean",  # the score is a model's estimate of the effect
    "is_dose": "boolean",  # the model's averages are smooth over the arms
}
# One row for each arm and range of scores (score_from, score_to].
PIECES = {
    **_KEYS,
    "option": "int64",
    "piece": "int64",
    "keeps_score": "boolean",
    **dict.fromkeys(("intercept", "slope", "average"), "float64"),  # NULL leaves a kept score as it is
    **dict.fromkeys(("score_from", "score_to", "score_min", "score_max", "direction", "nudge"), "float64"),
    **dict.fromkeys(("uplift", "uplift_low", "uplift_high"), "float64"),
    **dict.fromkeys(("outcome_control", "outcome_treated", "conversions_per_outcome"), "float64"),
}


@query(measured=MEASURED, slopes=SLOPES, blocks=_KEYS | {"origin": "float64"} | dict(BLOCKS))
def score_pieces(measured: ir.Table, slopes: ir.Table, blocks: ir.Table) -> ir.Table:
    t = joined(_shrunk(_averages(measured, slopes)), _in_pieces(blocks), on=ARM, how="left")
    t = t.mutate(
        n=t.n.fill_null(t.units),
        effect=t.effect.fill_null(t.mean_effect),
        variance=(t.variance * t.design_effect).fill_null(t.mean_variance),
        piece_score=t.piece_score.fill_null(t.mean_score),
        **{f"outcome_{side}": t[f"piece_{side}"].fill_null(t[f"mean_{side}"]) for side in SIDES},
        **{name: t[name].fill_null(0.0) for name in ("score_min", "score_max")},
    )
    arm, in_order = ibis.window(group_by=ARM), ibis.window(group_by=ARM, order_by="score_max")
    t = t.mutate(
        piece=ibis.row_number().over(in_order),
        gap=t.effect - (t.n * t.effect).sum().over(arm) / t.n.sum().over(arm),
        on_line=t.slope * (t.piece_score - (t.n * t.piece_score).sum().over(arm) / t.n.sum().over(arm)),
    )
    trend = (t.n * t.gap * t.piece).sum().over(arm)
    # Mallows' rule: the line stays unless its excess error is larger than the noise that the pieces would bring.
    excess = (t.n * ((t.gap - t.on_line) ** 2 - 2 * t.variance)).sum().over(arm)
    t = t.mutate(
        direction=ibis.ifelse(t.is_effect | (trend >= 0), 1.0, -1.0),
        keeps_score=t.is_effect & ((excess <= 0) | (t.piece.max().over(arm) == 0)),
    )
    t = joined(t, _monotone(t), on=[*ARM, "piece"])
    run = ibis.window(group_by=[*ARM, "step"])
    t = t.mutate(
        run_variance=(t.n * t.n * t.variance).sum().over(run) / t.n.sum().over(run) ** 2,
        runs=ibis.dense_rank().over(group_by=ARM, order_by="step") + 1,
    )
    noise = (t.n * t.n * t.variance).sum().over(arm) / t.n.sum().over(arm) * t.runs.max().over(arm)
    t = t.mutate(uplift=t.average + t.step * _signal_share((t.n * t.step**2).sum().over(arm), noise))
    return t.mutate(
        option=ibis.dense_rank().over(group_by="experiment", order_by="arm"),
        intercept=t.average - t.slope * t.mean_score,
        score_from=t.score_max.lag().over(in_order).fill_null(-NO_BOUND),
        score_to=ibis.ifelse(t.piece == t.piece.max().over(arm), NO_BOUND, t.score_max),
        nudge=t.variance.mean().over(arm).sqrt() * 1e-7,
        uplift_low=t.mean_effect + t.step - t.run_variance.sqrt() * Z_95,
        uplift_high=t.mean_effect + t.step + t.run_variance.sqrt() * Z_95,
    ).select(*PIECES)


@query(measured=MEASURED)
def score_slopes(measured: ir.Table) -> ir.Table:
    """The least-squares slope of the effect on a model's score, for an outcome that has no curves of its own."""
    rows = measured.filter(measured.score.notnull())
    v = rows.sampling_weight
    means = rows.group_by(ARM).aggregate(**{f"mean_{x}": (v * rows[x]).sum() / v.sum() for x in ("score", "effect")})
    t = joined(rows, means, on=ARM)
    lever = (t.score - t.mean_score) * t.sampling_weight
    t = t.select(*ARM, "cluster", product=lever * (t.effect - t.mean_effect), spread=lever * (t.score - t.mean_score))
    t = cluster_sums(t, ARM, ["product"], ["spread"])
    spread = ibis.ifelse(t.spread > 1e-20, t.spread, ibis.null())  # a constant varies by rounding alone
    return t.select(*ARM, slope=t["product"] / spread, slope_se=t.product_squares.sqrt() / spread)


def calibrated_uplift(rows: ir.Table) -> ir.Value:
    """The effect expected of a `score` in its piece. A tiny nudge keeps the ranking among pieces of equal effect."""
    within = ((rows.score - rows.score_min) / (rows.score_max - rows.score_min).nullif(0)).fill_null(0.0)
    place = rows.piece + ibis.greatest(0.0, ibis.least(within, 0.999))
    on_line = rows.intercept.fill_null(0.0) + rows.slope.fill_null(1.0) * rows.score
    scored = ibis.ifelse(rows.keeps_score, on_line, rows.uplift + rows.direction * rows.nudge * place)
    return ibis.ifelse(rows.score.isnull(), rows.average.fill_null(scored), scored)


def _averages(rows: ir.Table, slopes: ir.Table) -> ir.Table:
    """Each arm's average effect, and how far the units at stake depart from what their scores say, with variances."""
    is_treated, v = rows.side == TREATED, rows.sampling_weight
    weighted = v * rows.weight * rows.outcome
    arms = rows.group_by(ARM).aggregate(
        units=v.sum(),
        treated_units=v.sum(where=is_treated),
        mean_effect=(v * rows.effect).sum() / v.sum(),
        mean_score=(v * rows.score).sum() / v.sum(where=rows.score.notnull()),
        stakes=(v * rows.stake).sum(),
        conversions_per_outcome=ratio(
            (v * rows.weight * rows.conversions).sum(where=is_treated), weighted.sum(where=is_treated)
        ).fill_null(0.0),
        **{f"mean_{side}": weighted.sum(where=rows.side == code) / v.sum() for side, code in SIDES.items()},
    )
    t = joined(arms.filter(arms.mean_score.notnull(), arms.mean_effect.notnull()), slopes, on=ARM)
    trust = (SLOPE_DOUBT**2 / (SLOPE_DOUBT**2 + t.slope_se**2)).fill_null(0.0)
    believed = ibis.greatest(1 + trust * (t.slope.fill_null(1.0) - 1), LEAST_SLOPE)
    arms = t.mutate(slope=ibis.ifelse(t.is_effect, believed, t.slope.fill_null(0.0)))

    t = joined(rows, arms.select(*ARM, "units", "mean_effect", "mean_score", "stakes", "slope"), on=ARM)
    miss = (t.effect - t.mean_effect) * t.sampling_weight / t.units
    unexplained = t.effect - t.mean_effect - (t.slope * (t.score - t.mean_score)).fill_null(0.0)
    t = t.select(
        *(*ARM, "cluster"),
        miss=miss,
        alone=miss * miss / t.sampling_weight,
        control=ibis.ifelse(t.side == CONTROL, miss, 0.0),
        departure=(unexplained * t.sampling_weight * (ratio(t.stake, t.stakes) - 1 / t.units)).fill_null(0.0),
    )
    t = joined(arms, cluster_sums(t, ARM, ["miss", "alone", "control", "departure"]), on=ARM)
    return t.mutate(
        mean_variance=t.miss_squares, design_effect=ibis.greatest(ratio(t.miss_squares, t.alone).fill_null(1.0), 1.0)
    )


def _shrunk(t: ir.Table) -> ir.Table:
    """Adds each arm's expected `average`. The best of many arms is drawn back the most, as it owes the most to luck."""
    every = ibis.window(group_by="experiment")

    def mean(value: ir.Value) -> ir.Value:
        return (value * t.treated_units).sum().over(every) / t.treated_units.sum().over(every)

    t = t.mutate(
        smooth=ibis.ifelse(t.is_dose, t.mean_score, 0.0),
        own_variance=((t.mean_variance - t.control_squares).abs() * t.treated_units).mean().over(every),
        others=t.arm.count().over(every) - 1,
    )
    t = t.mutate(
        common=mean(t.mean_effect),
        offset=mean(t.mean_effect - t.smooth),
        common_variance=t.control_squares.mean().over(every) + t.own_variance / t.treated_units.sum().over(every),
    )
    t = t.mutate(gap=t.mean_effect - t.smooth - t["offset"])
    t = t.mutate(
        gaps=(t.gap**2 * t.treated_units).sum().over(every),
        spread=((t.mean_effect - t.common) ** 2 * t.treated_units).sum().over(every),
    )
    # A smooth response has pooled its neighbours already, and gives way only to twice the noise.
    offset = t["offset"] * ibis.ifelse(t.is_dose, _signal_share(t["offset"] ** 2, t.common_variance * 2), 1.0)
    gap = t.gap * _signal_share(t.gaps, t.own_variance * t.others * ibis.ifelse(t.is_dose, 2, 1))
    differing = ibis.greatest(ratio(t.spread, t.own_variance).fill_null(0.0) - t.others, 0.0)
    works = _chance_real(ratio(t.common**2, t.common_variance) + differing, 1.0).fill_null(1.0)
    departs = _chance_real(ratio(t.departure**2, t.departure_squares), ELIGIBLE_DIFFER_ODDS).fill_null(0.0)
    return t.mutate(average=(t.smooth + offset + gap) * works + t.departure * departs).drop("gap")


def _signal_share(squares: ir.Value, noise: ir.Value) -> ir.Value:
    """James and Stein's factor, for a sum of squares of which noise alone would give `noise`."""
    return ibis.greatest((1 - ratio(noise, squares)).fill_null(0.0), 0.0)


def _chance_real(z_squared: ir.Value, prior_odds: float) -> ir.Value:
    """That a difference is not zero, taking the likelihood ratio at its estimate."""
    return 1 / (1 + (z_squared * -0.5).exp() / prior_odds)


def _in_pieces(blocks: ir.Table) -> ir.Table:
    """The ranking's blocks in runs of about equal size, each with its doubly robust effect."""
    middle = (blocks.above_all_n + blocks.all_n / 2) / blocks.all_n.sum().over(group_by=ARM)
    t = blocks.mutate(part=(middle * PIECE_COUNT).floor())
    t = t.group_by(*ARM, "part", "origin").aggregate(score_min=t.low.min(), score_max=t.high.max(), **sums(t, MOMENTS))
    return t.filter(t.treated_w > 0, t.control_w > 0).select(
        *(*ARM, "score_min", "score_max"),
        n=t.all_n,
        piece_score=t.all_s / t.all_n,
        effect=adjusted_effect(t),
        variance=squared(adjusted_form(t), t).abs(),
        **{f"piece_{side}": t[f"{side}_wy"] / t[f"{side}_w"] + t.origin for side in SIDES},
    )


def _monotone(pieces: ir.Table) -> ir.Table:
    """Isotonic regression of the gaps, by its max-min formula over the means of all runs of pieces."""
    ends = pieces.select(*ARM, "piece", "n", "direction", total=pieces.n * pieces.gap * pieces.direction)
    runs = joined(ends, pieces.select(*ARM, start="piece"), on=ARM).filter(ibis._.start <= ibis._.piece)
    run = [*ARM, "start"]
    so_far = ibis.window(group_by=run, order_by="piece", rows=(None, 0))
    runs = runs.mutate(level=runs.total.sum().over(so_far) / runs.n.sum().over(so_far))
    runs = runs.mutate(level=runs.level.min().over(group_by=run, order_by="piece", rows=(0, None)))
    return runs.group_by(*ARM, "piece").aggregate(step=runs.level.max() * runs.direction.max())
