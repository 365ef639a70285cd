"""Whether features differ between arms by more than chance allows."""

import ibis
import ibis.expr.types as ir
from ibis import _

from uplift_engine.expressions.distributions import two_sided_p
from uplift_engine.expressions.query import query

VALUES = {
    "feature": "string",
    "level": "string",  # of a category
    "number": "float64",  # of any other feature
    "arm": "string",
    "is_control": "boolean",
    "probability": "float64",
    "cluster_id": "string",
    "cluster_weight": "float64",  # the sum of 1 / probability over the cluster's units in this arm
}

_FAMILY_P = 1e-5
_LEAST_DIFFERENCE = 0.02  # standard deviations
_LEAST_UNITS = 20  # rarer levels could show nothing, and would only dilute the other tests
_MISSING = "(missing)"
_SUMS = ("x", "xx", "cluster_wx", "cluster_xx")


@query(values=VALUES)
def feature_balance(values: ir.Table) -> ir.Table:
    """Compares weighted means of numbers, and shares of levels and of missing values, between each arm and control."""
    arms = _moments(values)
    control = arms.filter(_.is_control).rename("control_{name}")
    treated = arms.filter(~_.is_control)
    pairs = treated.join(
        control, [treated.feature == control.control_feature, treated.level.identical_to(control.control_level)]
    ).mutate(mean_treated=_.x / _.w, mean_control=_.control_x / _.control_w)
    middle = (pairs.mean_treated + pairs.mean_control) / 2

    def spread(side: str) -> ir.Value:
        sums = pairs[f"{side}cluster_xx"] - 2 * middle * pairs[f"{side}cluster_wx"]
        return sums / pairs[f"{side}cluster_ww"] + middle**2

    # The larger spread serves both arms. A small arm's own estimate is too low where it happens to lack a rare value,
    # and a pooled one is too low where it holds the one huge value.
    size = pairs.cluster_ww / pairs.w**2 + pairs.control_cluster_ww / pairs.control_w**2
    unit_variance = (pairs.xx / pairs.w + pairs.control_xx / pairs.control_w) / 2 - middle**2
    varied = pairs.mutate(
        variance=ibis.greatest(spread(""), spread("control_")) * size,
        unit_variance=unit_variance,
        gap=pairs.mean_treated - pairs.mean_control,
    ).filter(_.unit_variance > 1e-12 * _.mean_control**2, _.variance > 0)  # a constant varies by rounding alone
    scored = varied.mutate(z=_.gap / _.variance.sqrt(), tests=_.gap.count().over().cast("float64"))
    return scored.select(
        "feature",
        "level",
        "arm",
        "mean_treated",
        "mean_control",
        standardised_difference=scored.gap / scored.unit_variance.sqrt(),
        p_value=ibis.least(two_sided_p(scored.z) * scored.tests, 1.0),
    ).mutate(is_imbalanced=(_.p_value < _FAMILY_P) & (_.standardised_difference.abs() > _LEAST_DIFFERENCE))


def _moments(values: ir.Table) -> ir.Table:
    """Weighted sums by feature, level and arm, over units and over clusters. A level is a 0/1 number."""
    w, x = 1 / values.probability, values.number.fill_null(1.0)
    is_alone = values.cluster_id.isnull()
    level = ibis.ifelse(values.number.isnull(), values.level.fill_null(_MISSING), ibis.null("string"))
    cluster_weight = ibis.ifelse(is_alone, w, values.cluster_weight)
    clusters = values.group_by("feature", "arm", "is_control", "cluster_id", level=level).aggregate(
        units=values.count(),
        w=w.sum(),
        x=(w * x).sum(),
        xx=(w * x * x).sum(),
        unit_xx=(w * x * w * x).sum(),
        cluster_ww=(cluster_weight * w).sum(),
        cluster_wx=(cluster_weight * w * x).sum(),
    )
    seen = clusters.group_by("feature", "level", "arm", "is_control").aggregate(
        **{name: clusters[name].sum() for name in ("units", "w", "x", "xx", "cluster_ww", "cluster_wx")},
        cluster_xx=ibis.ifelse(clusters.cluster_id.isnull(), clusters.unit_xx, clusters.x**2).sum(),
    )
    # Every level gets a row in every arm, and a missing number stands at its feature's mean.
    levels = seen.group_by("feature", "level").aggregate(units=_.units.sum(), mean=_.x.sum() / _.w.sum())
    arms = seen.group_by("feature", "arm", "is_control").aggregate(w=_.w.sum(), cluster_ww=_.cluster_ww.sum())
    grid = levels.filter(_.units >= _LEAST_UNITS).drop("units").join(arms, "feature")
    own = seen.rename("own_{name}")
    joined = grid.left_join(
        own, [grid.feature == own.own_feature, grid.arm == own.own_arm, grid.level.identical_to(own.own_level)]
    )
    stand_in = ibis.ifelse(joined.level.isnull(), joined["mean"], 0.0)
    rest_w, rest_ww = (joined[name] - joined[f"own_{name}"].fill_null(0.0) for name in ("w", "cluster_ww"))
    rest = (rest_w * stand_in, rest_w * stand_in**2, rest_ww * stand_in, rest_ww * stand_in**2)
    return joined.select(
        "feature",
        "level",
        "arm",
        "is_control",
        "w",
        "cluster_ww",
        **{name: joined[f"own_{name}"].fill_null(0.0) + extra for name, extra in zip(_SUMS, rest, strict=True)},
    )
