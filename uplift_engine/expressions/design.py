"""The design of an experiment: each unit's probability, and whether the arms have the sizes that it promises."""

import ibis
import ibis.expr.types as ir
from ibis import _

from uplift_engine.expressions.distributions import chi_square_p, two_sided_p
from uplift_engine.expressions.query import formula, query

CELLS = {
    "round": "string",
    "stratum": "string",
    "arm": "string",
    "units": "float64",
    "clusters": "float64",
    "group_clusters": "float64",  # distinct clusters in the round and stratum, over all arms
    "planned_share": "float64",
}

_MISMATCH_P = 0.001
_LEAST_EXPECTED = 20
_MOSTLY_ONE_ARM = 1.1
_LEAST_LOG_ODDS = 0.08  # as between shares of 50% and 52%


@formula(outcome="float64", probability="float64", is_control="boolean")
def transformed_outcome(outcome: ir.Value, probability: ir.Value, is_control: ir.Value) -> ir.Value:
    """Counting other arms' units as zero, its mean is an arm's effect. `probability` is of the arm received."""
    return ibis.ifelse(is_control, -outcome, outcome) / probability


@query(cells=CELLS)
def design_probabilities(cells: ir.Table) -> ir.Table:
    """The planned share of each arm or, with no plan, its observed share in the round and stratum."""
    observed = cells.units / cells.units.sum().over(group_by=["round", "stratum"])
    return cells.select("round", "stratum", "arm", probability=cells.planned_share.coalesce(observed))


@query(cells=CELLS)
def sample_ratio(cells: ir.Table) -> ir.Table:
    """Chi-square tests of the planned shares in each stratum and over all strata of a round, corrected together."""
    group = ["round", "stratum"]
    # Where whole clusters were randomised they, not their units, are the draws.
    is_clustered = cells.clusters.sum().over(group_by=group) < _MOSTLY_ONE_ARM * cells.group_clusters
    draws = cells.select(*group, "arm", "planned_share", seen=ibis.ifelse(is_clustered, cells.clusters, cells.units))
    strata = draws.select(*group, "arm", "seen", expected=_.planned_share * _.seen.sum().over(group_by=group))
    rounds = strata.group_by("round", "arm").aggregate(seen=_.seen.sum(), expected=_.expected.sum())
    tested = ibis.union(
        # A chi-square test raises false alarms in small strata; those count in their round's test.
        strata.mutate(least=_.expected.min().over(group_by=group))
        .filter(_.stratum != "", _.least >= _LEAST_EXPECTED)
        .drop("least"),
        rounds.select("round", stratum=ibis.literal(""), arm=_.arm, seen=_.seen, expected=_.expected),
    )
    tests = tested.mutate(
        total=_.seen.sum().over(group_by=group),
        statistic=((_.seen - _.expected) ** 2 / _.expected).sum().over(group_by=group),
        arms=_.seen.count().over(group_by=group).cast("float64"),
        rows=_.seen.count().over().cast("float64"),
    )
    return tests.select(
        *group,
        "arm",
        share=tests.seen / tests.total,
        planned_share=tests.expected / tests.total,
        p_value=ibis.least(chi_square_p(tests.statistic, tests.arms - 1) * tests.rows / tests.arms, 1.0),
    ).mutate(is_mismatch=_.p_value < _MISMATCH_P)


@query(
    units={
        "round": "string",
        "arm_set": "int64",
        "arm": "string",
        "probability": "float64",
        "cluster_id": "string",
        "sampling_weight": "float64",
    }
)
def probability_fit(units: ir.Table) -> ir.Table:
    """Where logged probabilities are right, each arm's units, weighted by their inverse, stand for all units.

    That holds among units with the same arms on offer, in each round and over all rounds.
    """
    weight, v = 1 / units.probability, units.sampling_weight
    clusters = units.group_by("round", "arm_set", "arm", "cluster_id").aggregate(
        rows=units.count().cast("float64"),
        units=v.sum(),
        weight=(v * weight).sum(),
        variance=(v * v * weight * (weight - 1)).sum(),
    )
    together = ibis.ifelse(clusters.cluster_id.isnull(), 1.0, clusters.rows)
    arms = clusters.group_by("round", "arm_set", "arm").aggregate(
        units=_.units.sum(), weight=_.weight.sum(), variance=(clusters.variance * together).sum()
    )
    pooled = arms.filter(arms["round"] != "").group_by("arm_set", "arm")
    totals = pooled.aggregate(units=_.units.sum(), weight=_.weight.sum(), variance=_.variance.sum())
    sized = ibis.union(arms, totals.mutate(round=ibis.literal("")).select(arms.columns)).mutate(
        everyone=_.units.sum().over(group_by=["round", "arm_set"]), tests=_.units.count().over().cast("float64")
    )
    # An arm that by chance drew few units would otherwise also understate its variance.
    variance = sized.variance * ibis.greatest(sized.everyone / sized.weight, 1.0)
    scored = sized.mutate(coverage=_.weight / _.everyone, z=(sized.weight - sized.everyone) / variance.sqrt())
    return scored.select(
        "round", "arm", "coverage", p_value=ibis.least(two_sided_p(scored.z) * scored.tests, 1.0)
    ).mutate(is_mismatch=_.p_value < _MISMATCH_P)


@query(cells={"round": "string", "stratum": "string", "arm": "string", "hour": "string", "draws": "float64"})
def share_changes(cells: ir.Table) -> ir.Table:
    """The periods, and the stretches up to them, in which an arm's share differs from the rest beyond chance.

    These are Mantel-Haenszel tests over the strata, of days within each round and of hours within each day.
    """
    t = _surprises(cells)
    group = ["round", "day", "arm"]
    sums = ("draws", "seen", "gap", "variance")
    t = t.mutate(**{f"all_{name}": t[name].sum().over(group_by=group) for name in sums})
    so_far = {name: t[name].sum().over(group_by=group, order_by="period", rows=(None, 0)) for name in sums}
    t = ibis.union(t.mutate(is_cumulative=False), t.mutate(**so_far, is_cumulative=True))
    t = t.filter(t.draws < t.all_draws, t.all_variance > 0)
    t = t.mutate(spread=(t.variance * (1 - t.variance / t.all_variance)).abs(), tests=t.gap.count().over())
    # Bernstein's term keeps the level where an arm expects few units.
    t = t.mutate(z=t.gap.abs() / (t.spread + t.gap.abs() / 3 + 1e-9).sqrt())
    return t.filter(two_sided_p(t.z) * t.tests < _MISMATCH_P, t.gap.abs() > _LEAST_LOG_ODDS * t.spread).select(
        *("round", "arm", "period", "is_cumulative", "z"),
        is_hourly=t.day != "",
        share=t.seen / t.draws,
        other_share=(t.all_seen - t.seen) / (t.all_draws - t.draws),
    )


def _surprises(cells: ir.Table) -> ir.Table:
    """Each arm's draws in each period, less those that steady shares would give it. `day` is empty for whole days."""
    dated = cells.mutate(day=cells.hour.substr(0, 10))
    spans = dated.group_by("round", "day", "arm").aggregate(is_spread=_.hour.min() < _.hour.max())
    # An arm that is logged in one batch is no ramp.
    spread_days = spans.group_by("round", "day").aggregate(is_spread=_.is_spread.all()).filter(_.is_spread)
    kept = ("round", "stratum", "arm", "draws")
    t = ibis.union(
        dated.select(*kept, day=ibis.literal(""), period=dated.day),
        dated.view().join(spread_days, ["round", "day"]).select(*kept, "day", period="hour"),
    )
    block = ["round", "day", "stratum"]
    seen = t.group_by(*block, "period", "arm").aggregate(seen=_.draws.sum())
    periods = seen.group_by(*block, "period").aggregate(draws=_.seen.sum())
    arms = seen.group_by(*block, "arm").aggregate(drawn=_.seen.sum())
    shares = arms.select(*block, "arm", share=arms.drawn / arms.drawn.sum().over(group_by=block))
    grid = periods.join(shares, block).view().left_join(seen.view(), [*block, "period", "arm"])
    return grid.group_by("round", "day", "period", "arm").aggregate(
        draws=grid.draws.sum(),
        seen=grid.seen.fill_null(0.0).sum(),
        gap=(grid.seen.fill_null(0.0) - grid.draws * grid.share).sum(),
        variance=(grid.draws * grid.share * (1 - grid.share)).sum(),
    )
