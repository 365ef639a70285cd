"""All of a ranking's metrics in one long table, and the tests of heterogeneity that are read from it."""

import ibis
import ibis.expr.types as ir

from uplift_engine.conventions import Z_95
from uplift_engine.expressions.distributions import chi_square_p
from uplift_engine.expressions.evaluation.areas import GROUP_PERCENT
from uplift_engine.expressions.evaluation.effects import EFFECTS, whole_range
from uplift_engine.expressions.evaluation.inference import Estimate, with_intervals, with_p_values
from uplift_engine.expressions.evaluation.inputs import Output, at_least_zero, joined, null, ratio
from uplift_engine.expressions.evaluation.peers import PEER_METRICS, peer_areas
from uplift_engine.expressions.evaluation.ranges import TOP_PERCENTS
from uplift_engine.expressions.evaluation.unit_passes import LOSSES, VARIANCES
from uplift_engine.expressions.query import query

CLEAR_EFFECT_Z = 4  # a ratio to the average effect has no usable interval unless that effect is this clear


METRICS = {"ranking": "int32", "metric": "string"} | dict.fromkeys(("value", "se", "low", "high", "p_value"), "float64")


@query(effects=EFFECTS)
def range_metrics(effects: ir.Table) -> ir.Table:
    """The metrics that are read from ranges: uplift at the top, and calibration."""
    top = effects.filter(effects["first"] == 0, effects["last"].isin(TOP_PERCENTS))
    name = "uplift_at_" + top["last"].cast("string") + ibis.ifelse(top.by_arm, "_by_group", "")
    return ibis.union(top.select("ranking", metric=name, **_estimate(top, "effect", "p_value")), _calibration(effects))


@query(variances=VARIANCES, effects=EFFECTS, peers=Output(peer_areas), range_metrics=METRICS)
def ranking_metrics(variances: ir.Table, effects: ir.Table, peers: ir.Table, range_metrics: ir.Table) -> ir.Table:
    whole = whole_range(effects).select("ranking", "effect", "effect_se", "instability", most_degrees="degrees")
    t = ibis.union(variances.filter(variances.metric != "gain_area"), _peer_variances(peers, variances, whole))
    t = joined(t, whole)
    widening = ibis.ifelse(t.metric.isin(LOSSES), 1.0, 1 + t.instability)
    t = t.mutate(degrees=ibis.least(t.degrees, t.most_degrees), variance=t.variance * widening)
    t = with_intervals(t, {"value": Estimate(t.value, t.variance, t.jump, t.skew)}, ["ranking", "metric"])
    t = with_p_values(t, p_value=ibis.ifelse(t.metric.isin([*LOSSES, "causalml_auuc"]), null(), t.value_z))
    return ibis.union(t.select("ranking", "metric", **_estimate(t, "value", "p_value")), range_metrics)


@query(metrics=METRICS, effects=EFFECTS)
def best_linear_predictor(metrics: ir.Table, effects: ir.Table) -> ir.Table:
    """The line of the effect on the centred score. A slope above 0 is real variation, and 1 is a calibrated score."""
    whole = whole_range(effects)
    level = whole.select(
        *("ranking", "degrees"),
        term=ibis.literal("average_effect"),
        **_estimate(whole, "effect_adjusted", "p_value_adjusted"),
        if_calibrated=whole.mean_score,
    )
    t = joined(metrics.filter(metrics.metric == "blp_slope"), whole.select("ranking", "degrees"))
    slope = t.mutate(term=ibis.literal("heterogeneity"), if_calibrated=ibis.literal(1.0)).select(*level.columns)
    t = ibis.union(level, slope)
    return with_p_values(t, p_value_calibrated=ratio(t.value - t.if_calibrated, t.se)).drop("degrees")


@query(metrics=METRICS, effects=EFFECTS)
def sorted_group_effects(metrics: ir.Table, effects: ir.Table) -> ir.Table:
    """The effect in each fifth of the ranking, from '1' (highest scores) to '5', and 'top_less_bottom'."""
    t = effects.filter(~effects.by_arm, effects["last"] - effects["first"] == GROUP_PERCENT)
    groups = t.select(
        "ranking",
        sorted_group=(t["last"] / GROUP_PERCENT).cast("int32").cast("string"),
        **_estimate(t, "effect_adjusted", "p_value_adjusted"),
    )
    return ibis.union(groups, metrics.filter(metrics.metric == "top_less_bottom").rename(sorted_group="metric"))


def _estimate(t: ir.Table, name: str, p_value: str) -> dict[str, ir.Value]:
    return {"value": t[name], **{part: t[f"{name}_{part}"] for part in ("se", "low", "high")}, "p_value": t[p_value]}


def _peer_variances(peers: ir.Table, variances: ir.Table, whole: ir.Table) -> ir.Table:
    """Each peer's area is close to a multiple of `auuc`, or to its ratio to the average effect."""
    auuc = variances.filter(variances.metric == "auuc").drop("metric")
    gain = variances.filter(variances.metric == "gain_area").select("ranking", gain_variance="variance")
    t = joined(peers, auuc, gain, whole)
    t = t.mutate(metric=ibis.literal(list(PEER_METRICS)).unnest(), quotient=ratio(t.value, t.effect))
    per_effect = ibis.ifelse(t.effect.abs() > t.effect_se * CLEAR_EFFECT_Z, 1 / t.effect.abs(), null())
    t = t.mutate(
        scale=t.metric.cases(
            ("sklift_qini_auc", t.qini_scale), ("sklift_uplift_auc", t.uplift_scale), else_=per_effect
        ),
        quotient=ibis.ifelse(t.metric.startswith("causalml"), t.quotient, 0.0),
    )
    covariance = t.gain_variance - t.variance - t.effect_se**2 / 4
    return t.select(
        "ranking",
        "metric",
        value=t.metric.cases(*((name, t[name]) for name in PEER_METRICS)),
        variance=(t.variance - t.quotient * covariance * 2 + (t.quotient * t.effect_se) ** 2) * t.scale**2,
        jump=t.jump * t.scale**2,
        skew=t.skew * t.scale,
        degrees=t.degrees,
    )


def _calibration(effects: ir.Table) -> ir.Table:
    """The root mean squared gap between the deciles' effects and mean scores, less what noise alone would give.

    Deciles that share a block of ties are not independent, and count for less.
    """
    t = effects.filter(~effects.by_arm, effects["last"] - effects["first"] == 10)
    gap = t.effect_adjusted - t.mean_score
    reach = ibis.ifelse(gap < 0, t.effect_adjusted_high - t.effect_adjusted, t.effect_adjusted - t.effect_adjusted_low)
    t = t.select("ranking", "independence", gap=gap**2, noise=t.effect_adjusted_se**2, safe=(reach / Z_95) ** 2)
    t = t.group_by("ranking").aggregate(
        square=(t.gap - t.noise).mean(),
        variance=ratio(
            ((at_least_zero(t.gap - t.noise) * 2 + t.safe) * t.safe * 2 / t.independence).mean(), t.safe.count()
        ),
        statistic=(ratio(t.gap, t.safe) * t.independence).sum(),
        degrees=t.independence.sum(where=t.safe > 0).round().cast("float64"),
    )
    reach = t.variance.sqrt() * Z_95
    t = t.select(
        *("ranking", "statistic", "degrees"),
        value=at_least_zero(t.square).sqrt(),
        low=at_least_zero(t.square - reach).sqrt(),
        high=(at_least_zero(t.square) + reach).sqrt(),
    )
    return t.select(
        "ranking",
        metric=ibis.literal("calibration_error"),
        value=t.value,
        se=(t.high - t.low) / (2 * Z_95),
        low=t.low,
        high=t.high,
        p_value=chi_square_p(t.statistic, t.degrees),
    )
