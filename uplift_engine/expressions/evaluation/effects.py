"""What users read of ranges: effect columns, the curves and the bucket tables."""

import ibis
import ibis.expr.types as ir

from uplift_engine.conventions import BOUNDS, Z_95
from uplift_engine.expressions.evaluation.blocks import TOTALS
from uplift_engine.expressions.evaluation.inference import Estimate, joint_bessel, with_intervals, with_p_values
from uplift_engine.expressions.evaluation.inputs import Output, at_least_zero, joined, null, ratio
from uplift_engine.expressions.evaluation.moments import SIDES
from uplift_engine.expressions.evaluation.ranges import BUCKET_COUNTS, ESTIMATES, KEYS
from uplift_engine.expressions.query import query

COUNT_COLUMNS = ["n_treated", "n_control", "mean_treated", "mean_control"]
PLAIN_COLUMNS = [
    *COUNT_COLUMNS,
    *("effect", "effect_se", "effect_low", "effect_high"),
    *("relative_effect", "relative_effect_low", "relative_effect_high", "p_value"),
]
EFFECT_COLUMNS = [
    *PLAIN_COLUMNS,
    *("effect_adjusted", "effect_adjusted_se", "effect_adjusted_low", "effect_adjusted_high", "p_value_adjusted"),
]


@query(estimates=ESTIMATES, totals=TOTALS)
def range_effects(estimates: ir.Table, totals: ir.Table) -> ir.Table:
    """Every estimate of a range with its interval. An estimate is NULL where the range lacks an arm."""
    t = joined(estimates, totals)
    # Noise in the ranking moves a range's effect as far as the range leaves units out.
    t = t.mutate(widening=1 + t.instability * (100 - t["last"] + t["first"]) / 100)
    widened = {f"{x}_variance": t[f"{x}_variance"] * t.widening for x in ("lift", "adjusted", "fixed", *SIDES)}
    t = t.mutate(**widened, toc_variance=t.toc_variance * (1 + t.instability))
    t = t.mutate(
        n_treated=t.treated_n,
        n_control=t.control_n,
        mean_treated=t.treated_y + t.origin,
        mean_control=t.control_y + t.origin,
        n_units=t.all_n,
        mean_score=ratio(t.all_s, t.all_n),
        weighted_treated=ratio(t.treated_w * t.total_treated_n, t.total_treated_w),
        draws=t.treated_draws.fill_null(0.0) + t.control_draws.fill_null(0.0),
        is_counted=t.is_binary & t.is_evenly_weighted & ~t.is_clustered & ~t.is_observational & (t.widening == 1),
        pooled=_pooled(t.treated_y, t.control_y, t.treated_step, t.control_step),
        steps=t.treated_step + t.control_step,
        jump=t.treated_step**2 + t.control_step**2,
        skew=t.treated_step - t.control_step,
        share=t["last"] / 100,
        correction=ibis.ifelse(t.is_clustered, joint_bessel(t.treated_draws, t.control_draws), 1.0),
    )
    lean = {x: ibis.ifelse(t.is_binary, 1 - t.pooled * 2, t[f"{x}_lean"]) for x in "yr"}
    size = {x: ibis.ifelse(t.is_binary, 1.0, t[f"{x}_size"]) for x in "yr"}
    plain = Estimate(t.treated_y - t.control_y, t.lift_variance, t.jump * size["y"], t.skew * lean["y"])
    adjusted = Estimate(t.adjusted, t.adjusted_variance, t.jump * size["r"], t.skew * lean["r"])
    toc_reach = ibis.greatest(t.share, 1 - t.share)
    toc = Estimate(t.toc + t.skew * 0, t.toc_variance, adjusted.jump * toc_reach**2, adjusted.skew * (1 - t.share * 2))
    found = {
        "effect": Estimate(*(ibis.ifelse(t.is_observational, *pair) for pair in zip(adjusted, plain, strict=True))),
        "effect_adjusted": adjusted,
        "toc": Estimate(*(ibis.ifelse(t["last"] == 100, 0.0, part) for part in toc)),
        "fixed": Estimate(t.fixed + t.skew * 0, t.fixed_variance, plain.jump * t.share**2, plain.skew * t.share),
    }
    keep = [*KEYS, *COUNT_COLUMNS, "n_units", "mean_score", "score_threshold", "weighted_treated", "independence"]
    keep += ["is_binary", "draws", "jump", "correction", "instability"]
    t = _tested(with_intervals(t, found, keep + _TEST_INPUTS))
    has_predictions = totals.select(
        "ranking", is_adjusted=(totals.total_control_wwrr != totals.total_control_wwyy) | (totals.total_all_dd > 0)
    )
    t = with_p_values(joined(t, has_predictions), p_value=ibis._.z, p_value_adjusted=ibis._.effect_adjusted_z)
    return t.select(
        *keep,
        *PLAIN_COLUMNS[len(COUNT_COLUMNS) :],
        *(name + bound for name in ("toc", "fixed") for bound in BOUNDS),
        *("degrees", "critical"),
        **{
            name: ibis.ifelse(t.is_adjusted, t[name], t[name.replace("_adjusted", "")])
            for name in EFFECT_COLUMNS[len(PLAIN_COLUMNS) :]
        },
        **_balance(t),
    ).pipe(_within_one, ibis._.is_binary)


EFFECTS = Output(range_effects)
_TEST_INPUTS = [
    "is_counted",
    "is_observational",
    "pooled",
    "steps",
    "treated_variance",
    "control_variance",
    "lift_variance",
]


@query(
    counts={"label": "string"}
    | dict.fromkeys(("n_treated", "events_treated", "n_control", "events_control"), "float64")
)
def count_effects(counts: ir.Table) -> ir.Table:
    """The effect columns of a yes-or-no outcome from plain counts."""
    t = counts.mutate(
        mean_treated=ratio(counts.events_treated, counts.n_treated),
        mean_control=ratio(counts.events_control, counts.n_control),
        treated_step=ratio(1.0, counts.n_treated),
        control_step=ratio(1.0, counts.n_control),
    )
    t = t.mutate(
        treated_variance=t.mean_treated * (1 - t.mean_treated) * t.treated_step,
        control_variance=t.mean_control * (1 - t.mean_control) * t.control_step,
        pooled=_pooled(t.mean_treated, t.mean_control, t.treated_step, t.control_step),
        steps=t.treated_step + t.control_step,
        is_counted=True,
        is_observational=False,
        degrees=null(),
    )
    t = t.mutate(lift_variance=t.treated_variance + t.control_variance)
    jump, skew = t.treated_step**2 + t.control_step**2, (t.treated_step - t.control_step) * (1 - t.pooled * 2)
    effect = Estimate(t.mean_treated - t.mean_control, t.lift_variance, jump, skew)
    t = _tested(with_intervals(t, {"effect": effect}, ["label", *COUNT_COLUMNS, *_TEST_INPUTS]))
    return with_p_values(t, p_value=t.z).pipe(_within_one, ibis._.is_counted).select("label", *PLAIN_COLUMNS)


@query(effects=EFFECTS)
def overall_effects(effects: ir.Table) -> ir.Table:
    return with_whole_counts(whole_range(effects).select("ranking", *EFFECT_COLUMNS))


@query(effects=EFFECTS)
def bucket_effects(effects: ir.Table) -> ir.Table:
    width = effects["last"] - effects["first"]
    t = effects.filter(~effects.by_arm, width.isin([100 // count for count in BUCKET_COUNTS]))
    width = t["last"] - t["first"]
    return t.select(
        "ranking",
        *(((100 / width).cast("int32")).name("buckets"), (t["last"] / width).cast("int32").name("bucket")),
        *("mean_score", "score_threshold", "n_units", *EFFECT_COLUMNS, *(f"balance{bound}" for bound in BOUNDS)),
    )


@query(effects=EFFECTS)
def gain_curve(effects: ir.Table) -> ir.Table:
    whole = whole_range(effects)
    ends = whole.select(
        "ranking",
        all_units=whole.n_units,
        all_treated=whole.n_treated,
        average=whole.effect,
        rate=ibis.ifelse(whole.is_binary, whole.mean_treated, ibis.null()),
    )
    t = joined(effects.filter(effects["first"] == 0, ~effects.by_arm), ends)
    t = t.mutate(share=t["last"] / 100)

    def curve(name: str, source: str, factor: ir.Value | int = 1, start: float | None = 0.0) -> dict[str, ir.Value]:
        return {name + bound: ibis.ifelse(t["last"] == 0, start, t[source + bound] * factor) for bound in BOUNDS}

    def ceiling(*limits: ir.Value) -> ir.Value:
        return ibis.ifelse(t.rate.notnull(), ibis.least(*limits), ibis.null())

    curves: dict[str, ir.Value] = {}
    for suffix in ("", "_adjusted"):
        curves |= {f"lift{suffix}{bound}": t[f"effect{suffix}{bound}"] for bound in BOUNDS}
        curves |= curve(f"gain{suffix}", f"effect{suffix}", t.n_units)
        curves |= curve(f"qini{suffix}", f"effect{suffix}", t.weighted_treated)
    return t.select(
        *("ranking", "share", "score_threshold", "n_units", "n_treated", "n_control"),
        **curves,
        **curve("gain_per_unit", "effect", t.share),
        **curve("aqini", "effect", ratio(t.weighted_treated, t.all_treated)),
        **curve("fixed_ratio_qini", "fixed"),
        **{f"gain_per_1000{bound}": t[f"effect{bound}"] * 1000 for bound in BOUNDS},
        **{name + bound: t[name + bound] for name in ("toc", "balance") for bound in BOUNDS},
        random_gain=t.share * t.average * t.all_units,
        random_qini=t.share * t.average * t.all_treated,
        random_per_unit=t.share * t.average,
        ceiling_theoretical=ceiling(t.share * 2, t.rate, t.average + (1 - t.share) * 2),
        ceiling_practical=ceiling(t.share, t.rate, t.average + 1 - t.share),
        ceiling_no_sleeping_dogs=ibis.ifelse(t.average >= 0, ceiling(t.share, t.average), ibis.null()),
    )


def with_whole_counts(table: ir.Table) -> ir.Table:
    return table.cast({"n_treated": "int64", "n_control": "int64"})


def whole_range(table: ir.Table) -> ir.Table:
    return table.filter(table["first"] == 0, table["last"] == 100)


def _pooled(treated: ir.Value, control: ir.Value, treated_step: ir.Value, control_step: ir.Value) -> ir.Value:
    return (treated * control_step + control * treated_step) / (treated_step + control_step)


def _within_one(t: ir.Table, is_binary: ir.Value) -> ir.Table:
    """An effect on a rate lies between -1 and 1. The adjusted interval stays whole, since tests read its width."""
    is_bounded = is_binary & (t.effect.abs() <= 1)
    return t.mutate(
        effect_low=ibis.ifelse(is_bounded & (t.effect_low < -1), -1.0, t.effect_low),
        effect_high=ibis.ifelse(is_bounded & (t.effect_high > 1), 1.0, t.effect_high),
    )


def _tested(t: ir.Table) -> ir.Table:
    """Adds the test statistic, which is the pooled one for plain proportions, and the relative effect."""
    pooled_z = ratio(t.effect, (t.pooled * (1 - t.pooled) * t.steps).abs().sqrt()).fill_null(t.effect * 0)
    covariance = (t.treated_variance + t.control_variance - t.lift_variance) / 2
    log_variance = (
        ratio(t.treated_variance, t.mean_treated**2)
        + ratio(t.control_variance, t.mean_control**2)
        - ratio(covariance * 2, t.mean_treated * t.mean_control)
    )
    # A ratio has a usable interval only where both means are well above zero, and their gap is the effect.
    is_firm = (t.mean_treated > t.treated_variance.abs().sqrt() * 3) & (
        t.mean_control > t.control_variance.abs().sqrt() * 3
    )
    t = t.mutate(
        z=ibis.ifelse(t.is_counted, pooled_z, t.effect_z),
        relative_effect=ratio(t.effect, t.mean_control.abs()),
        stretch=ibis.ifelse(
            is_firm & ~t.is_observational, (at_least_zero(log_variance).sqrt() * t.critical).exp(), ibis.null()
        ),
    )
    return t.mutate(
        relative_effect_low=(t.relative_effect + 1) / t.stretch - 1,
        relative_effect_high=(t.relative_effect + 1) * t.stretch - 1,
    )


def _balance(t: ir.Table) -> dict[str, ir.Value]:
    """The treated share of the two arms' units, with Wilson's interval."""
    share = ratio(t.n_treated, t.n_treated + t.n_control)
    centre = (share * t.draws + Z_95**2 / 2) / (t.draws + Z_95**2)
    reach = (t.draws * share * (1 - share) + Z_95**2 / 4).sqrt() * Z_95 / (t.draws + Z_95**2)
    return {"balance": share, "balance_low": centre - reach, "balance_high": centre + reach}
