"""Passes over the units that blocks cannot stand in for: squared errors, and clustered and paired variances."""

import ibis
import ibis.expr.types as ir

from uplift_engine.expressions.design import transformed_outcome
from uplift_engine.expressions.evaluation.areas import AREAS, INFLUENCES, area_estimates
from uplift_engine.expressions.evaluation.blocks import TOTALS
from uplift_engine.expressions.evaluation.effects import EFFECTS, whole_range
from uplift_engine.expressions.evaluation.inference import (
    FEW_EVENTS,
    NORMAL_FROM_DEGREES,
    Estimate,
    bessel,
    cluster_variances,
    with_intervals,
    with_p_values,
)
from uplift_engine.expressions.evaluation.inputs import CONTROL, OTHER, TREATED, UNITS, Output, joined, null, ratio
from uplift_engine.expressions.evaluation.moments import (
    SIDES,
    applied,
    doubly_robust_score,
    stored,
    unit_letters,
    unit_moments,
)
from uplift_engine.expressions.evaluation.ranges import in_blocks
from uplift_engine.expressions.query import query

LOSSES = ("transformed_outcome_mse", "doubly_robust_mse")
PAIRED = ("autoc", "rate_qini", "auuc", *LOSSES)

# One row per ranking and metric: the areas and the squared errors together.
VARIANCES = Output(area_estimates)


@query(units=UNITS, totals=TOTALS)
def squared_errors(units: ir.Table, totals: ir.Table) -> ir.Table:
    """The score's mean squared distance from two unbiased, noisy measures of each unit's effect."""
    rows = _with_constants(units, totals)
    rows = rows.mutate(**unit_letters(rows))
    return _mean_losses(rows, _misses(rows))


@query(units=UNITS, totals=TOTALS)
def plain_squared_errors(units: ir.Table, totals: ir.Table) -> ir.Table:
    """The same, faster, for units without probabilities or predictions."""
    rows = _with_constants(units, totals)
    rows = rows.select("ranking", "plain_shift", "sampling_weight", miss=rows.outcome * rows.stretch - rows.score)
    return _mean_losses(rows, (rows.miss, rows.miss + rows.plain_shift))


@query(units=UNITS, influences=INFLUENCES, totals=TOTALS, losses=VARIANCES)
def cluster_influences(units: ir.Table, influences: ir.Table, totals: ir.Table, losses: ir.Table) -> ir.Table:
    """Each cluster's influence on each metric. Independent units are clusters of one."""
    forms = influences.select("ranking", "low", *(name for name in influences.columns if "__" in name))
    means = losses.group_by("ranking").aggregate(
        **{f"mean_{name}": losses.value.max(where=losses.metric == name) for name in LOSSES}
    )
    rows = in_blocks(units, forms, totals.select("ranking", "origin", "total_all_n"))
    rows = joined(_with_constants(rows, totals), means)
    rows = rows.mutate(**unit_moments(rows), **_losses(_misses(rows)))
    return rows.group_by("ranking", "cluster").aggregate(
        **{name: applied(stored(rows, name), rows).sum() for name in AREAS},
        **{name: ((rows[name] - rows[f"mean_{name}"]) * rows.v / rows.total_all_n).sum() for name in LOSSES},
    )


CLUSTERS = Output(cluster_influences)


@query(areas=VARIANCES, losses=VARIANCES)
def independent_variances(areas: ir.Table, losses: ir.Table) -> ir.Table:
    return ibis.union(areas, losses)


@query(areas=VARIANCES, losses=VARIANCES, clusters=CLUSTERS, effects=EFFECTS)
def clustered_variances(areas: ir.Table, losses: ir.Table, clusters: ir.Table, effects: ir.Table) -> ir.Table:
    """A metric that leans on few of the clusters, as AUTOC does on those at the top, gets fewer degrees of freedom."""
    variances = independent_variances(areas, losses)
    names = AREAS + LOSSES
    fourths = {f"fourth_{name}": clusters[name] ** 4 for name in names}
    powers = cluster_variances(clusters.mutate(**fourths), ["ranking"], names, list(fourths))
    t = joined(variances, powers, whole_range(effects).select("ranking", "correction"))
    squares = t.metric.cases(*((name, t[f"{name}_squares"]) for name in names))
    t = t.mutate(squares=squares, fourths=_of_metric(t, names, "fourth_"))
    degrees = ratio(t.squares**2 * 3, t.fourths)  # Satterthwaite's: the number of clusters, if all were alike
    correction = ibis.ifelse(bessel(degrees) > t.correction, bessel(degrees), t.correction)
    return t.mutate(
        variance=t.squares * correction, degrees=ibis.ifelse(degrees < NORMAL_FROM_DEGREES, degrees, null())
    ).select(*variances.columns)


@query(
    pairs={"ranking": "int32", "rival": "int32"},
    variances=VARIANCES,
    clusters=CLUSTERS,
    effects=EFFECTS,
)
def paired_differences(pairs: ir.Table, variances: ir.Table, clusters: ir.Table, effects: ir.Table) -> ir.Table:
    """A ranking's metric less its rival's, for each pair in both orders. Units that both rank pair up.

    `clusters` give only the correlation of the two errors, so they may be a sample.
    """
    others = clusters.select("cluster", rival="ranking", **{f"rival_{name}": name for name in PAIRED})
    t = joined(joined(clusters, pairs), others, on=["rival", "cluster"])
    products = t.group_by("ranking", "rival").aggregate(
        **{name: (t[name] * t[f"rival_{name}"]).sum() for name in PAIRED}
    )
    squares = clusters.group_by("ranking").aggregate(**{name: (clusters[name] ** 2).sum() for name in PAIRED})

    whole = whole_range(effects)
    is_sparse = whole.is_binary & (whole.effect_se**2 < whole.jump * FEW_EVENTS)
    sizes = whole.select("ranking", "n_units", "degrees", "instability", is_sparse=is_sparse)
    own = joined(variances.filter(variances.metric.isin(PAIRED)).drop("degrees"), sizes, squares)
    kept = ("ranking", "metric", "value", "variance", "n_units", "degrees", "is_sparse")
    scale = ratio(own.variance, _of_metric(own, PAIRED)).abs().sqrt().fill_null(0.0)
    own = own.select(*kept, unstable=own.variance * own.instability, scale=scale)
    theirs = {f"rival_{name}": name for name in ("value", "variance", "unstable", "scale")}
    rivals = own.select("metric", rival="ranking", rival_n="n_units", **theirs)
    t = joined(joined(products, own), rivals, on=["rival", "metric"])
    # Squared errors include their units' noise, so they compare only on the same units.
    t = t.filter(~t.metric.isin(LOSSES) | (t.n_units == t.rival_n))
    apart = t.variance + t.rival_variance
    # The floor keeps rounding from making two equal rankings differ.
    variance = ibis.greatest(apart - _of_metric(t, PAIRED) * t.scale * t.rival_scale * 2, apart * 1e-12)
    variance += ibis.least(variance, t.unstable + t.rival_unstable)
    gap = Estimate(t.value - t.rival_value, ibis.ifelse(t.is_sparse, null(), variance), null(), null())
    t = with_intervals(t, {"gap": gap}, ["ranking", "rival", "metric"])
    t = with_p_values(t, p_value=t.gap_z)
    both = [
        t.select(
            ranking=a, rival=b, metric="metric", difference=gap, se="gap_se", low=low, high=high, p_value="p_value"
        )
        for a, b, gap, low, high in (
            (t.ranking, t.rival, t.gap, t.gap_low, t.gap_high),
            (t.rival, t.ranking, -t.gap, -t.gap_high, -t.gap_low),
        )
    ]
    t = ibis.union(*both)
    is_ahead = (t["difference"] > 0) != t.metric.isin(LOSSES)
    verdict = ibis.cases(((t.low > 0) | (t.high < 0), ibis.ifelse(is_ahead, "better", "worse")), else_="unclear")
    return t.mutate(verdict=verdict)


def _with_constants(units: ir.Table, totals: ir.Table) -> ir.Table:
    """Adds what turns a unit's letters into its transformed outcome and its doubly robust score."""
    t = totals.mutate(side=ibis.literal([CONTROL, TREATED, OTHER]).unnest())

    def per_side(values: dict[str, ir.Value]) -> ir.Value:
        return t.side.cases(*((SIDES[side], value) for side, value in values.items()), else_=0.0)

    def signed(shares: dict[str, ir.Value]) -> ir.Value:
        return per_side(
            {side: transformed_outcome(ibis.literal(1.0), shares[side], t.side == CONTROL) for side in SIDES}
        )

    level = {side: ratio(t[f"total_{side}_wr"], t[f"total_{side}_w"]) for side in SIDES}
    shares = {side: (t[f"total_{side}_w"] / t.total_all_n).nullif(0) for side in SIDES}
    has_design = t.total_control_w != t.total_control_n
    constants = t.select(
        "origin",
        key=t.ranking * 3 + t.side,
        by_design=signed({side: ibis.ifelse(has_design, 1.0, shares[side]) for side in SIDES}),
        stretch=signed(shares),
        level=per_side(level),
        lift=level["treated"] - level["control"],
        plain_shift=level["treated"] - level["control"] - signed(shares) * (per_side(level) + t.origin),
    )
    # One integer key lets the warehouse look rows up by position.
    return joined(units.mutate(key=units.ranking * 3 + units.side), constants, on=["key"])


def _misses(rows: ir.Table) -> tuple[ir.Value, ir.Value]:
    return (
        rows.outcome * rows.w * rows.by_design - rows.score,
        doubly_robust_score(rows, rows.stretch, rows.level, rows.lift) - rows.score,
    )


def _losses(misses: tuple[ir.Value, ir.Value]) -> dict[str, ir.Value]:
    return {name: miss * miss for name, miss in zip(LOSSES, misses, strict=True)}


def _mean_losses(rows: ir.Table, misses: tuple[ir.Value, ir.Value]) -> ir.Table:
    rows = rows.select("ranking", v="sampling_weight", **_losses(misses))
    t = rows.group_by("ranking").aggregate(
        n=rows.v.sum(),
        **{name: (rows.v * rows[name]).sum() for name in LOSSES},
        **{f"squared_{name}": (rows.v * rows[name] * rows[name]).sum() for name in LOSSES},
    )
    t = t.mutate(metric=ibis.literal(list(LOSSES)).unnest())
    t = t.mutate(value=_of_metric(t, LOSSES) / t.n)
    variance = (_of_metric(t, LOSSES, "squared_") / t.n - t.value * t.value) / t.n
    return t.select("ranking", "metric", "value", variance=variance, jump=null(), skew=null(), degrees=null())


def _of_metric(t: ir.Table, names: tuple[str, ...], prefix: str = "") -> ir.Value:
    return t.metric.cases(*((name, t[prefix + name]) for name in names))
