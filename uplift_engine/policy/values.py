"""What each policy earns on units that it was not chosen on, and which one the evidence recommends."""

import ibis
import ibis.expr.types as ir

from uplift_engine.conventions import BOUNDS
from uplift_engine.expressions.evaluation.inference import with_intervals
from uplift_engine.expressions.query import query
from uplift_engine.policy.allocation import LIMITS, ROUNDING
from uplift_engine.policy.economics import PRICED
from uplift_engine.policy.intervals import AMOUNTS, cluster_square, per_unit, population

# The policies beside the blanket ones. `source` is below zero; `kind` is targeted, tree or rule.
POLICIES = {"experiment": "int64", "source": "int64", "policy": "string", "kind": "string"}
PICKS = {**PRICED, "source": "int64"}

NOBODY = -(2**31)  # the source that picks no unit; a blanket rule's source is its option
SOURCE = ["experiment", "source"]


@query(options=PRICED, picks=PICKS, policies=POLICIES, limits=LIMITS)
def policy_values(options: ir.Table, picks: ir.Table, policies: ir.Table, limits: ir.Table) -> ir.Table:
    """One row a policy. Amounts are per unit of the whole population, against treating nobody."""
    return _values(options, picks, policies, limits, has_one_arm=False)


@query(options=PRICED, picks=PICKS, policies=POLICIES, limits=LIMITS)
def single_policy_values(options: ir.Table, picks: ir.Table, policies: ir.Table, limits: ir.Table) -> ir.Table:
    """The same in one pass, for one treated arm."""
    return _values(options, picks, policies, limits, has_one_arm=True)


def _values(options: ir.Table, picks: ir.Table, policies: ir.Table, limits: ir.Table, has_one_arm: bool) -> ir.Table:
    columns = ["unit", "cluster", "cluster_size", "is_significant", "gain", "cost", "paid", *AMOUNTS]
    eligible = options.filter(options.is_eligible)
    picked = picks.filter(picks.is_eligible).select(*SOURCE, *columns)
    rows = ibis.union(eligible.select("experiment", ibis._.option.name("source"), *columns), picked)
    people = population(options)
    clusters = _by_cluster(rows)
    listed = _within_limits(_listed(options, policies, people), _totals(clusters), limits)
    best = _best_blanket(listed)
    t = listed.left_join(_squares(clusters, None if has_one_arm else rows, best), SOURCE, rname="{name}_2").join(
        best, "experiment"
    )
    t = t.join(people, "experiment")

    def kept(name: str, power: int = 1) -> ir.Value:
        return t[name].fill_null(0.0) * t.kept_share**power

    t = t.select(
        *("experiment", "policy", "kind", "arm", "kept_share", "is_within_limits", "best_blanket"),
        *(name for name in people.columns if name != "experiment"),
        share_treated=kept("treated") / t.n_units,
        cost_per_unit=kept("paid") / t.n_units,
        **{name + part: kept(name + part) for name in AMOUNTS for part in ("", "_by_size")},
        **{f"{name}_squares": kept(f"{name}_squares", 2) for name in AMOUNTS},
        shared=kept("shared") * t.best_kept_share,
    )
    return _recommended(_with_intervals(t))


def _listed(options: ir.Table, policies: ir.Table, people: ir.Table) -> ir.Table:
    arms = options.select("experiment", "option", "arm").distinct()
    no_arm = ibis.null().cast("string")
    nobody = ibis.literal(NOBODY, "int64")
    return ibis.union(
        people.select("experiment", source=nobody, policy=ibis.literal("none"), kind=ibis.literal("none"), arm=no_arm),
        *(
            arms.select("experiment", source="option", policy=f"{kind}:" + arms.arm, kind=ibis.literal(kind), arm="arm")
            for kind in ("all", "random")
        ),
        policies.select(*POLICIES, arm=no_arm),
    )


def _by_cluster(rows: ir.Table) -> ir.Table:
    return rows.group_by(*SOURCE, "cluster").aggregate(
        treated=rows.count().cast("float64"),
        doubtful=rows.count(where=~rows.is_significant),
        **{name: rows[name].sum() for name in ("gain", "cost", "paid", *AMOUNTS)},
        **{f"{name}_by_size": (rows[name] * rows.cluster_size).sum() for name in AMOUNTS},
        **{f"{name}_squares": (rows[name] * rows[name]).sum() for name in AMOUNTS},
    )


def _totals(clusters: ir.Table) -> ir.Table:
    names = ("treated", "doubtful", "gain", "cost", "paid", *AMOUNTS, *(f"{name}_by_size" for name in AMOUNTS))
    return clusters.group_by(SOURCE).aggregate(**{name: clusters[name].sum() for name in names})


def _within_limits(listed: ir.Table, totals: ir.Table, limits: ir.Table) -> ir.Table:
    """A fixed rule that passes the budget or the count keeps a random share of its picks; `all` stays whole."""
    t = listed.left_join(totals, SOURCE, rname="{name}_1").join(limits, "experiment")
    room = ibis.least(
        (t.budget / t.cost.nullif(0)).fill_null(1.0), (t.max_count / t.treated.nullif(0)).fill_null(1.0), 1.0
    )
    t = t.mutate(room=ibis.ifelse(room * ROUNDING**2 >= 1, 1.0, room))
    is_allowed = (t.doubtful == 0).fill_null(True) & (t.gain >= t.cost * t.min_gain_per_cost).fill_null(True)
    return t.filter((t.kind != "random") | (t.room < 1)).select(
        *listed.columns,
        *(name for name in totals.columns if name not in SOURCE),
        kept_share=ibis.ifelse(t.kind == "all", 1.0, t.room),
        is_within_limits=(t.kind == "targeted") | (is_allowed & ((t.kind != "all") | (t.room == 1))),
    )


def _best_blanket(listed: ir.Table) -> ir.Table:
    t = listed.filter(listed.kind.isin(["none", "all", "random"]), listed.is_within_limits)
    order = [ibis.desc(t.profit.fill_null(0.0) * t.kept_share), t.source]
    t = t.filter(ibis.row_number().over(group_by="experiment", order_by=order) == 0)
    return t.select("experiment", best_blanket="policy", best_source="source", best_kept_share="kept_share")


def _squares(clusters: ir.Table, units: ir.Table | None, best: ir.Table) -> ir.Table:
    """Sums over clusters of each amount squared, and of the profit times the best blanket rule's (`shared`).

    With one arm `units` is not needed, since a blanket rule that treats gives each unit what any policy does.
    """

    def beside_blanket(rows: ir.Table, key: str) -> ir.Table:
        blanket = rows.semi_join(best.select("experiment", source="best_source"), SOURCE)
        return rows.left_join(blanket.select("experiment", key, blanket_profit="profit"), ["experiment", key])

    t = beside_blanket(clusters, "cluster")
    if units is None:
        t = t.join(best.select("experiment", treats=best.best_source != NOBODY), "experiment")
        t = t.mutate(alone=ibis.ifelse(t.treats, t.profit_squares, ibis.null()))
    else:
        paired = beside_blanket(units.filter(units.cluster.isnull()).select(*SOURCE, "unit", "profit"), "unit")
        products = paired.group_by(SOURCE).aggregate(alone=(paired.profit * paired.blanket_profit).sum())
        t = t.left_join(products, SOURCE, rname="{name}_3")
    return t.group_by(SOURCE).aggregate(
        shared=ibis.ifelse(t.cluster.isnull(), t.alone, t.profit * t.blanket_profit).sum(),
        **{f"{name}_squares": cluster_square(t, t[name], t[f"{name}_squares"]).sum() for name in AMOUNTS},
    )


def _with_intervals(t: ir.Table) -> ir.Table:
    def of_best(name: str) -> ir.Value:
        return ibis.ifelse(t.policy == t.best_blanket, t[name], 0.0).sum().over(group_by="experiment")

    t = t.mutate(
        advantage=t.profit - of_best("profit"),
        advantage_by_size=t.profit_by_size - of_best("profit_by_size"),
        advantage_squares=t.profit_squares + of_best("profit_squares") - 2 * t.shared,
        advantage_size=t.profit_size,
    )
    # A policy that picks what the blanket rule picks differs from it by rounding alone.
    differs = t.advantage_squares > t.profit_squares * 1e-11
    t = t.mutate(
        **{name: ibis.ifelse(differs, t[name], 0.0) for name in ("advantage", "advantage_squares", "advantage_by_size")}
    )
    estimates = {
        f"{name}_per_unit": per_unit(t, t[name], t[f"{name}_squares"], t[f"{name}_by_size"], t[f"{name}_size"])
        for name in (*AMOUNTS, "advantage")
    }
    keep = ["experiment", "policy", "kind", "arm", "share_treated", "cost_per_unit"]
    last = ["best_blanket", "is_within_limits", "kept_share", "n_units"]
    t = with_intervals(t, estimates, keep + last)
    return t.select(*keep, *(name + bound for name in estimates for bound in BOUNDS), *last)


def _recommended(t: ir.Table) -> ir.Table:
    """Targeting, where its paired interval against the best blanket rule is above zero; otherwise that rule."""
    wins = ibis.ifelse((t.kind == "targeted") & (t.advantage_per_unit_low > 0), 1, 0).max().over(group_by="experiment")
    return t.mutate(is_recommended=ibis.ifelse(wins == 1, t.kind == "targeted", t.policy == t.best_blanket))
