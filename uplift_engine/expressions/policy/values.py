"""What each policy is expected to earn on the audience, how sure that is, and which one is recommended."""

import ibis
import ibis.expr.types as ir

from uplift_engine.conventions import BOUNDS
from uplift_engine.expressions.evaluation.inference import cluster_variances
from uplift_engine.expressions.evaluation.inputs import joined, ratio
from uplift_engine.expressions.observational import robustness_value
from uplift_engine.expressions.policy.allocation import LIMITS, ROUNDING
from uplift_engine.expressions.policy.cells import CELLS, MISSES
from uplift_engine.expressions.policy.intervals import (
    AMOUNTS,
    EXPECTED,
    around_expected,
    corrected,
    mix_weights,
    population,
    weighted_sums,
    widening,
)
from uplift_engine.expressions.query import query

# The policies beside the blanket ones. `source` is below zero; `kind` is targeted, tree or rule.
POLICIES = {"experiment": "int64", "source": "int64", "policy": "string", "kind": "string"}
PICKS = {**CELLS, "source": "int64", "stands_for": "float64"}  # more than one unit, in a sample
ARMS = {"experiment": "int64", "option": "int64", "arm": "string"}
ROOMS = {"experiment": "int64", "source": "int64", "most": "float64"}  # the share that further limits leave a blanket
# One row an experiment.
STANDARDS = {
    "experiment": "int64",
    "has_value": "boolean",  # without one, costs are unknown, and only a gain that the data show is worth acting on
    "require_proof": "boolean",
    "is_measured": "boolean",  # nothing is expected of the outcome, so every policy has the effect that it measures
    "instability": "float64",  # of the deciding score's ranking
    "cuts": "float64",  # that targeting chose among by the same outcomes that measure it
}

NOBODY = -(2**31)  # the source that picks no unit; a blanket rule's source is its option
SOURCE = ["experiment", "source"]
OPTION = [*SOURCE, "option"]
LEAST_LEAD = 0.01  # the share of a blanket rule's profit by which targeting must beat it
_BLANKETS = ("none", "all", "random")
_BIN = [*OPTION, "bin", "is_out_of_sample"]


@query(
    options=CELLS,
    picks=PICKS,
    measured=CELLS,
    wanted=PICKS,
    arms=ARMS,
    policies=POLICIES,
    limits=LIMITS,
    standards=STANDARDS,
    rooms=ROOMS,
)
def policy_values(
    options: ir.Table,
    picks: ir.Table,
    measured: ir.Table,
    wanted: ir.Table,
    arms: ir.Table,
    policies: ir.Table,
    limits: ir.Table,
    standards: ir.Table,
    rooms: ir.Table,
) -> ir.Table:
    """One row a policy. Amounts are per unit of the audience, against treating nobody.

    All four are cells. `options` and `picks` are the audience's. `measured` are the options of the experiment's units,
    and `wanted` those of them that each policy would take if nothing limited it.
    """
    listed, seen = _taken(options, picks), _taken(measured, wanted)
    bins = listed.group_by(*OPTION, "bin").aggregate(
        doubtful=listed.count(where=~listed.is_significant),
        **{name: (listed[name] * listed.stands_for).sum() for name in ("units", "stake", "uplift", "gain", "cost")},
    )
    weights = _weights(seen, bins)
    seen = joined(seen, weights, on=_BIN)
    clusters = seen.group_by(*SOURCE, "cluster").aggregate(**weighted_sums(seen, seen.units))
    sums = cluster_variances(clusters, SOURCE, MISSES, ["weights", "weight_squares", "stakes", "stake_squares"])
    t = _within_limits(_listed(arms, policies), bins, limits, rooms)
    t = joined(t, sums, on=SOURCE, how="left")
    t = _expected(joined(joined(t, population(measured), on=["experiment"]), standards, on=["experiment"]))
    best = _best_blanket(t)
    t = joined(joined(t, best, on=["experiment"]), _shared(clusters, seen, weights, best), on=SOURCE, how="left")
    return _recommended(_with_intervals(t))


def _taken(options: ir.Table, picks: ir.Table) -> ir.Table:
    """What each policy takes, blanket rules included."""
    cells = ibis.union(options.mutate(source=options.option, stands_for=ibis.literal(1.0)).select(*PICKS), picks)
    return cells.filter(cells.is_eligible)


def _weights(cells: ir.Table, listed: ir.Table) -> ir.Table:
    """The weight of a measured unit's misses, in each bin.

    Only scores made without the unit can match the list's mix. Where a rule also wants training units, all its units
    give the mean miss, and the others only the difference that the mix makes.
    """
    bins = cells.group_by(_BIN).aggregate(units=cells.units.sum(), stake=cells.stake.sum())
    sizes = {"effect": "units", "profit": "stake"}
    seen = bins.group_by(OPTION).aggregate(
        **{f"{name}_all": bins[size].sum() for name, size in sizes.items()},
        **{f"{name}_out": bins[size].sum(where=bins.is_out_of_sample) for name, size in sizes.items()},
    )
    totals = listed.group_by(OPTION).aggregate(**{f"{name}_listed": listed[size].sum() for name, size in sizes.items()})
    t = joined(bins, mix_weights(listed, bins.filter(bins.is_out_of_sample), OPTION), on=[*OPTION, "bin"], how="left")
    t = joined(t, seen, totals, on=OPTION)

    def weighted(name: str) -> ir.Value:
        for_mix = t[f"{name}_weight"] - ratio(t[f"{name}_listed"], t[f"{name}_out"])
        return ratio(t[f"{name}_listed"], t[f"{name}_all"]) + ibis.ifelse(t.is_out_of_sample, for_mix, 0.0)

    return t.select(*_BIN, **{f"{name}_weight": weighted(name) for name in AMOUNTS})


def _listed(arms: ir.Table, policies: ir.Table) -> ir.Table:
    arms = arms.group_by("experiment", "option").aggregate(arm=arms.arm.max())
    no_arm, none = ibis.null().cast("string"), ibis.literal("none")
    nobody = arms.filter(arms.option == 0)
    return ibis.union(
        nobody.select("experiment", source=ibis.literal(NOBODY, "int64"), policy=none, kind=none, arm=no_arm),
        *(
            arms.select("experiment", source="option", policy=f"{kind}:" + arms.arm, kind=ibis.literal(kind), arm="arm")
            for kind in ("all", "random")
        ),
        policies.select(*POLICIES, arm=no_arm),
    )


def _within_limits(listed: ir.Table, bins: ir.Table, limits: ir.Table, rooms: ir.Table) -> ir.Table:
    """A fixed rule that passes the budget or the count keeps a random share of its picks; `all` stays whole."""
    amounts = ("uplift", "gain", "cost")
    totals = bins.group_by(SOURCE).aggregate(
        treated=bins.units.sum(), doubtful=bins.doubtful.sum(), **{name: bins[name].sum() for name in amounts}
    )
    t = joined(
        joined(joined(listed, totals, on=SOURCE, how="left"), rooms, on=SOURCE, how="left"), limits, on=["experiment"]
    )
    room = ibis.least(
        ratio(t.budget, t.cost).fill_null(1.0), ratio(t.max_count, t.treated).fill_null(1.0), t.most.fill_null(1.0), 1.0
    )
    t = t.mutate(room=ibis.ifelse(room * ROUNDING**2 >= 1, 1.0, room))
    is_allowed = (t.doubtful == 0).fill_null(True) & (t.gain >= t.cost * t.min_gain_per_cost).fill_null(True)
    return t.filter((t.kind != "random") | (t.room < 1)).select(
        *listed.columns,
        **{name: t[name].fill_null(0.0) for name in ("treated", *amounts)},
        audience_units=t.units,
        kept_share=ibis.ifelse(t.kind == "all", 1.0, t.room),
        is_within_limits=(t.kind == "targeted") | (is_allowed & ((t.kind != "all") | (t.room == 1))),
    )


def _expected(t: ir.Table) -> ir.Table:
    """Scales all sums to one unit of the audience.

    A declared rule may know what the model does not, and no outcome picked it, so it is worth what it measures.
    """
    t = t.mutate(
        scale=ratio(t.kept_share, t.audience_units).fill_null(0.0),
        instability=ibis.ifelse(t.kind.isin(["targeted", "tree"]), t.instability, 0.0),
        choices=ibis.ifelse(t.kind == "rule", 1.0, t.n_options / t.n_units)
        * ibis.ifelse(t.kind == "targeted", t.cuts, 1.0),
        **{
            f"{name}_shift": ibis.ifelse((t.kind == "rule") | t.is_measured, t[f"{name}_miss"], 0.0).fill_null(0.0)
            for name in AMOUNTS
        },
    )
    is_empty = t.treated * t.scale == 0
    return t.mutate(
        share_treated=t.treated * t.scale,
        cost_per_unit=t.cost * t.scale,
        effect_typical_weight=ratio(t.weight_squares, t.weights) * t.scale,
        profit_typical_weight=ratio(t.stake_squares, t.stakes) * t.scale,
        **{name: (t[EXPECTED[name]] + t[f"{name}_shift"]) * t.scale for name in AMOUNTS},
        **{f"{name}_miss": (t[f"{name}_miss"] - t[f"{name}_shift"]).fill_null(0.0) * t.scale for name in AMOUNTS},
        **{f"{name}_squares": ibis.ifelse(is_empty, 0.0, t[f"{name}_squares"] * t.scale**2) for name in MISSES},
        **{f"{name}_shift": ratio(t[f"{name}_shift"], t.treated).fill_null(0.0) for name in AMOUNTS},
    )


def _best_blanket(t: ir.Table) -> ir.Table:
    t = t.filter(t.kind.isin(_BLANKETS), t.is_within_limits)
    t = t.filter(ibis.row_number().over(group_by="experiment", order_by=[ibis.desc("profit"), "source"]) == 0)
    names = ("source", "scale", "profit", "profit_miss", "profit_miss_squares", "profit_typical_weight")
    return t.select("experiment", best_blanket="policy", **{f"best_{name}": name for name in names})


def _shared(clusters: ir.Table, cells: ir.Table, weights: ir.Table, best: ir.Table) -> ir.Table:
    """The sum over clusters, or over independent units, of each policy's miss in profit times the best blanket's."""

    def of_best(table: ir.Table) -> ir.Table:
        return joined(table, best.select("experiment", source="best_source"), on=SOURCE, how="semi")

    keys = ["experiment", "cluster"]
    together = joined(clusters, of_best(clusters).select(*keys, other="profit_miss"), on=keys)
    keys = [name for name in _BIN if name != "source"]
    alone = joined(cells.filter(cells.cluster.isnull()), of_best(weights).select(*keys, other="profit_weight"), on=keys)
    t = ibis.union(
        together.select(*SOURCE, product=together.profit_miss * together.other),
        alone.select(*SOURCE, product=alone.profit_miss_squares * alone.profit_weight * alone.other),
    )
    return t.group_by(SOURCE).aggregate(shared=t.product.sum())


def _with_intervals(t: ir.Table) -> ir.Table:
    both = t.profit_miss_squares + t.best_profit_miss_squares
    t = t.mutate(apart=both - 2 * t.shared.fill_null(0.0) * t.scale * t.best_scale, both=both)
    # A policy that picks what the blanket rule picks differs from it by rounding alone.
    differs = (t.apart > t.both * 1e-11).fill_null(True)
    t = t.mutate(
        advantage=ibis.ifelse(differs, t.profit - t.best_profit, 0.0),
        advantage_miss=ibis.ifelse(differs, t.profit_miss - t.best_profit_miss, 0.0),
        advantage_miss_squares=ibis.ifelse(differs, t.apart, 0.0),
        advantage_event=t.profit_event,
        advantage_typical_weight=t.profit_typical_weight.fill_null(t.best_profit_typical_weight),
        measured_units=ratio(t.weights**2, t.weight_squares),
    )
    estimates = {name: corrected(t, name, widening(t)) for name in AMOUNTS}
    estimates["advantage"] = corrected(t, "advantage", 1 + t.instability)
    keep = ["experiment", "policy", "kind", "arm", "share_treated", "cost_per_unit", "best_blanket", "is_within_limits"]
    keep += ["kept_share", "n_units", "audience_units", "effect_shift", "profit_shift", "has_value", "require_proof"]
    t = around_expected(t, estimates, [*keep, "measured_units"])
    return t.select(
        *keep,
        **{f"{name}_per_unit{bound}": t[name + bound] for name in estimates for bound in BOUNDS},
        robustness_value=robustness_value(ibis.greatest(t.profit, 0.0), t.profit_se * t.measured_units.sqrt()),
    )


def _recommended(t: ir.Table) -> ir.Table:
    """The most expected profit. Where only proof counts, the most among the policies that have it."""
    is_proved = t.profit_per_unit_low > 0
    is_blanket_proved = ibis.ifelse(is_proved & t.kind.isin(_BLANKETS) & t.is_within_limits, 1, 0)
    leads = (t.advantage_per_unit_low > 0) | (is_blanket_proved.max().over(group_by="experiment") == 0)
    is_open = ibis.cases(
        (t.kind == "none", True),
        (~t.kind.isin([*_BLANKETS, "targeted"]) | ~t.is_within_limits | (t.profit_per_unit <= 0), False),
        (t.require_proof, is_proved & ((t.kind != "targeted") | leads)),
        else_=t.has_value | is_proved,
    )
    merit = t.profit_per_unit / ibis.ifelse(t.kind == "targeted", 1 + LEAST_LEAD, 1.0)
    t = t.mutate(merit=ibis.ifelse(is_open, merit, -1.0))
    first = ibis.row_number().over(group_by="experiment", order_by=[ibis.desc("merit"), "policy"]) == 0
    return t.select(
        *(name for name in t.columns if name not in ("merit", "has_value", "require_proof")), is_recommended=first
    )
