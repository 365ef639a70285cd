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
    "arm_set": "int64",  # arms are compared among units that had the same ones on offer
    "arm": "string",
    "is_control": "boolean",
    "probability": "float64",
    "cluster_id": "string",
    "cluster_weight": "float64",  # the sum of 1 / probability over the cluster's units in this arm
}

_FAMILY_P = 1e-5
_LEAST_DIFFERENCE = 0.02  # standard deviations
_LEAST_UNITS = 20  # rarer levels could show nothing, and would only dilute the other tests
_RANGES = 20
_MISSING = "(missing)"
_ARM = ("feature", "arm_set", "arm", "is_control")
_SUMS = ("x", "xx", "cluster_wx", "cluster_xx")


@query(values=VALUES)
def feature_balance(values: ir.Table) -> ir.Table:
    """Compares weighted means of numbers, and shares of levels and of missing values, between each arm and control.

    A range of a whole number has a row only where it is imbalanced. Of several arm sets, the worst has the row.
    """
    arms = _moments(values)
    control = arms.filter(_.is_control).rename("control_{name}")
    treated = arms.filter(~_.is_control)
    same = [treated[name] == control[f"control_{name}"] for name in ("feature", "arm_set")]
    pairs = treated.join(control, [*same, treated.level.identical_to(control.control_level)]).mutate(
        mean_treated=_.x / _.w, mean_control=_.control_x / _.control_w
    )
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
    scored = varied.mutate(
        p_value=ibis.least(two_sided_p(varied.gap / varied.variance.sqrt()) * varied.gap.count().over(), 1.0),
        standardised_difference=varied.gap / varied.unit_variance.sqrt(),
    ).mutate(is_imbalanced=(_.p_value < _FAMILY_P) & (_.standardised_difference.abs() > _LEAST_DIFFERENCE))
    worst = [ibis.desc("is_imbalanced"), "p_value", "arm_set"]
    shown = scored.filter(_.is_imbalanced | ~_.is_range)
    return shown.filter(ibis.row_number().over(group_by=["feature", "level", "arm"], order_by=worst) == 0).select(
        "feature", "level", "arm", "mean_treated", "mean_control", "standardised_difference", "p_value", "is_imbalanced"
    )


def _moments(values: ir.Table) -> ir.Table:
    """Weighted sums by feature, level and arm, over units and over clusters. A level is a 0/1 number."""
    w, x = 1 / values.probability, values.number.fill_null(1.0)
    is_alone = values.cluster_id.isnull()
    level = ibis.ifelse(values.number.isnull(), values.level.fill_null(_MISSING), ibis.null("string"))
    whole = ibis.ifelse(values.number.abs() < 1e15, values.number, None).floor()
    cluster_weight = ibis.ifelse(is_alone, w, values.cluster_weight)
    cells = values.group_by(
        *_ARM, "cluster_id", level=level, whole=ibis.ifelse(whole == values.number, whole, None)
    ).aggregate(
        units=values.count(),
        w=w.sum(),
        x=(w * x).sum(),
        xx=(w * x * x).sum(),
        unit_xx=(w * x * w * x).sum(),
        cluster_ww=(cluster_weight * w).sum(),
        cluster_wx=(cluster_weight * w * x).sum(),
    )
    plain = cells.mutate(is_range=ibis.literal(False))
    sums = ("units", "w", "x", "xx", "cluster_ww", "cluster_wx")
    both = ibis.union(plain, _ranges(cells).select(plain.columns))
    clusters = both.group_by(*_ARM, "cluster_id", "level", "is_range").aggregate(
        **{name: both[name].sum() for name in (*sums, "unit_xx")}
    )
    seen = clusters.group_by(*_ARM, "level", "is_range").aggregate(
        **{name: clusters[name].sum() for name in sums},
        cluster_xx=ibis.ifelse(clusters.cluster_id.isnull(), clusters.unit_xx, clusters.x**2).sum(),
    )
    # Every level gets a row in every arm, and a missing number stands at its feature's mean.
    levels = seen.group_by("feature", "arm_set", "level", "is_range").aggregate(
        units=_.units.sum(), mean=_.x.sum() / _.w.sum()
    )
    arms = seen.filter(~_.is_range).group_by(_ARM).aggregate(w=_.w.sum(), cluster_ww=_.cluster_ww.sum())
    grid = levels.filter(_.units >= _LEAST_UNITS).drop("units").join(arms, ["feature", "arm_set"])
    own = seen.rename("own_{name}")
    same = [grid[name] == own[f"own_{name}"] for name in ("feature", "arm_set", "arm")]
    joined = grid.left_join(own, [*same, grid.level.identical_to(own.own_level)])
    stand_in = ibis.ifelse(joined.level.isnull(), joined["mean"], 0.0)
    rest_w, rest_ww = (joined[name] - joined[f"own_{name}"].fill_null(0.0) for name in ("w", "cluster_ww"))
    rest = (rest_w * stand_in, rest_w * stand_in**2, rest_ww * stand_in, rest_ww * stand_in**2)
    return joined.select(
        *_ARM,
        "level",
        "is_range",
        "w",
        "cluster_ww",
        **{name: joined[f"own_{name}"].fill_null(0.0) + extra for name, extra in zip(_SUMS, rest, strict=True)},
    )


def _ranges(cells: ir.Table) -> ir.Table:
    """Whole numbers once more, as levels. Shares that rise and fall over the years leave the mean year balanced."""
    t = cells.filter(cells.whole.notnull()).group_by("feature", "whole").aggregate(size=_.units.sum())
    t = t.mutate(
        values=t.whole.count().over(group_by="feature"),
        below=t["size"].sum().over(group_by="feature", order_by="whole", rows=(None, 0)) - t["size"],
        total=t["size"].sum().over(group_by="feature"),
    ).filter(_["values"] > 2)
    t = t.mutate(part=ibis.ifelse(t["values"] <= _RANGES, t.whole, (t.below * _RANGES / t.total).floor()))
    low, high = (end.over(group_by=["feature", "part"]).cast("string") for end in (t.whole.min(), t.whole.max()))
    names = t.select("feature", "whole", name=ibis.ifelse(low == high, low, low + " to " + high))
    named = cells.view().join(names, ["feature", "whole"])
    return named.mutate(
        level=named["name"],
        is_range=ibis.literal(True),
        **dict.fromkeys(("x", "xx"), named.w),
        **dict.fromkeys(("unit_xx", "cluster_wx"), named.cluster_ww),
    )
