"""Effects and differences between groups of units: segments, pairs of arms, the most and least affected."""

import ibis
import ibis.expr.types as ir

from uplift_engine.expressions.evaluation.areas import GROUP_PERCENT
from uplift_engine.expressions.evaluation.blocks import BLOCKS, TOTALS
from uplift_engine.expressions.evaluation.effects import EFFECT_COLUMNS, EFFECTS, with_whole_counts
from uplift_engine.expressions.evaluation.inference import with_p_values
from uplift_engine.expressions.evaluation.inputs import CONTROL, TREATED, Output, joined, ratio
from uplift_engine.expressions.evaluation.ranges import overlap
from uplift_engine.expressions.query import query

# Rows of one `family` are corrected for each other's tests; those of one `split` divide the same units between them.
FAMILIES = {"ranking": "int32", "family": "int32", "split": "int32"}


@query(effects=EFFECTS, families=FAMILIES)
def group_effects(effects: ir.Table, families: ir.Table) -> ir.Table:
    """Effect columns, each group's gap to the rest of its split, and p-values corrected by Holm's method."""
    t = joined(with_whole_counts(effects), families)
    size = ibis.ifelse(t.effect_adjusted_se.notnull(), t.n_units, 0.0)
    # The interval's width stands in for the standard error, which sparse groups understate.
    noise = ((t.effect_adjusted_high - t.effect_adjusted_low) / 2 / t.critical) ** 2
    t = t.mutate(weight=size, part=t.effect_adjusted * size, noise=noise, part_noise=noise * size * size)
    rest = {name: t[name].sum().over(group_by="split") - t[name] for name in ("weight", "part", "part_noise")}
    t = t.mutate(
        gap_to_rest=t.effect_adjusted - ratio(rest["part"], rest["weight"]),
        gap_variance=t.noise + ratio(rest["part_noise"], rest["weight"] ** 2),
    )
    t = t.mutate(gap_to_rest_se=t.gap_variance.abs().sqrt())
    t = with_p_values(t, p_value_gap=ratio(t.gap_to_rest, t.gap_to_rest_se))
    t = _holm(_holm(t, "p_value_adjusted", "p_value_corrected"), "p_value_gap", "p_value_gap_corrected")
    return t.select(
        *("ranking", *EFFECT_COLUMNS, "p_value_corrected", "gap_to_rest"),
        gap_to_rest_low=t.gap_to_rest - t.gap_to_rest_se * t.critical,
        gap_to_rest_high=t.gap_to_rest + t.gap_to_rest_se * t.critical,
        p_value_gap=t.p_value_gap,
        p_value_gap_corrected=t.p_value_gap_corrected,
    )


@query(blocks=BLOCKS, totals=TOTALS)
def extreme_groups(blocks: ir.Table, totals: ir.Table) -> ir.Table:
    """The score bands of a ranking's top and bottom fifths, as the treated and control sides of a comparison.

    A band that a cut passes through is taken in part, which `probability` expresses as a weight.
    """
    t = joined(blocks, totals).mutate(side=ibis.literal([TREATED, CONTROL]).unnest())
    first = ibis.ifelse(t.side == TREATED, 0, 100 - GROUP_PERCENT)
    bounds = (t.total_all_n * percent / 100 for percent in (first, first + GROUP_PERCENT))
    t = t.select("ranking", "side", "low", "high", part=overlap(t.above_all_n, t.all_n, *bounds))
    t = t.filter(t.part > 0)
    t = t.group_by("ranking", "side", "part").aggregate(low=t.low.min(), high=t.high.max())
    return t.select("ranking", "side", "low", "high", probability=1 / t.part)


@query(groups=Output(group_effects))
def arm_contrasts(groups: ir.Table) -> ir.Table:
    """The effect columns of one treated arm against another, and which has the higher outcome."""
    higher = ibis.ifelse(groups.effect_adjusted > 0, "higher", "lower")
    verdict = ibis.ifelse(groups.p_value_corrected < 0.05, higher, "unclear")
    return groups.select("ranking", *EFFECT_COLUMNS, "p_value_corrected", verdict=verdict)


@query(groups=Output(group_effects))
def feature_contrasts(groups: ir.Table) -> ir.Table:
    """The effect columns of a comparison of the top and bottom fifths, under the names that suit a feature."""
    return groups.select(
        "ranking",
        mean_most_affected="mean_treated",
        mean_least_affected="mean_control",
        difference="effect",
        **{part: f"effect_{part}" for part in ("se", "low", "high")},
        p_value="p_value",
        p_value_corrected="p_value_corrected",
    )


@query(splits={"estimate": "int32"} | dict.fromkeys(("value", "se", "low", "high", "p_value"), "float64"))
def median_of_splits(splits: ir.Table) -> ir.Table:
    """Medians over repeated splits. The p-value is the median one-sided one, so splits that disagree in sign cancel."""
    above = ibis.ifelse(splits.value > 0, splits.p_value / 2, 1 - splits.p_value / 2)
    below = ibis.ifelse(splits.value > 0, 1 - splits.p_value / 2, splits.p_value / 2)
    t = splits.group_by("estimate").aggregate(
        splits=splits.value.count(),
        **{name: splits[name].median() for name in ("value", "se", "low", "high")},
        lowest=splits.value.min(),
        highest=splits.value.max(),
        above=above.median(),
        below=below.median(),
    )
    t = t.mutate(p_value=ibis.least(t.above, t.below) * 2)
    t = t.mutate(p_value_conservative=ibis.ifelse(t.p_value > 0.5, 1.0, t.p_value * 2))
    return t.drop("above").drop("below")  # dropped together, their order in the SQL would vary from run to run


def _holm(t: ir.Table, source: str, name: str) -> ir.Table:
    rising = ibis.cumulative_window(group_by="family", order_by=[source, "ranking"])
    t = t.mutate(**{name: t[source] * (t[source].count().over(group_by="family") - t[source].count().over(rising) + 1)})
    return t.mutate(
        **{name: ibis.ifelse(t[source].notnull(), ibis.least(t[name].max().over(rising), 1.0), ibis.null())}
    )
