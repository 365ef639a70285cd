"""Drawing a round of actions with known probabilities, and reading the confirmation experiment."""

import ibis
import ibis.expr.types as ir

from uplift_engine.conventions import BOUNDS, Z_95
from uplift_engine.expressions.evaluation.inference import Estimate, bessel, cluster_sums, with_intervals, with_p_values
from uplift_engine.expressions.evaluation.inputs import joined
from uplift_engine.expressions.policy.allocation import LIMITS
from uplift_engine.expressions.policy.economics import PRICED
from uplift_engine.expressions.policy.intervals import AMOUNTS, cluster_counts, event_size
from uplift_engine.expressions.query import formula, query

DRAWS = ("enrolment_draw", "exploration_draw", "cohort_draw", "arm_draw")
UNITS = {
    "unit": "int64",
    "is_held_out": "boolean",
    "is_eligible": "boolean",
    "has_every_arm": "boolean",  # false where some arm has no known cost, so that the unit cannot explore
    "policy_action": "string",
    "comparator_action": "string",  # NULL in a round that compares nothing
    **dict.fromkeys(DRAWS, "float64"),
}
ARMS = {"arm": "string", "share": "float64"}  # what exploration draws from, the control included
# One row. A pilot is a round with an `exploration` of 1.
DESIGN = {"control": "string", "exploration": "float64", "enrolment": "float64", "only_picked": "boolean"}
DESIGN |= {"compares": "boolean", "compares_with_none": "boolean"}
DRAW_SIGMAS = 4.0


@query(options=PRICED, limits=LIMITS, arms=ARMS, design=DESIGN)
def limits_after_exploration(options: ir.Table, limits: ir.Table, arms: ir.Table, design: ir.Table) -> ir.Table:
    """What a rule may use on the whole audience, so that the round fits the limits whichever way its draws fall."""
    t = options.filter(options.is_eligible).join(arms.mutate(share=arms.share / arms.share.sum().over()), "arm")
    explored = t.aggregate(cost=(t.cost * t.share).sum(), treated=t.share.sum(), dearest=t.cost.max())
    t = limits.cross_join(explored).cross_join(design)
    return t.mutate(
        budget=_left(t, t.budget, t.cost, t.dearest), max_count=_left(t, t.max_count, t.treated, 1.0)
    ).select(*LIMITS)


@query(uses={"arm": "string", "level": "string", "amount": "float64", "bound": "float64"}, arms=ARMS, design=DESIGN)
def bounds_after_exploration(uses: ir.Table, arms: ir.Table, design: ir.Table) -> ir.Table:
    """The same for each level of a further limit."""
    t = uses.join(arms.mutate(share=arms.share / arms.share.sum().over()), "arm")
    t = t.group_by("level").aggregate(bound=t.bound.max(), explored=(t.amount * t.share).sum(), largest=t.amount.max())
    t = t.cross_join(design)
    return t.select("level", bound=_left(t, t.bound, t.explored, t.largest))


def _left(design: ir.Table, limit: ir.Value, explored: ir.Value, largest: ir.Value | float) -> ir.Value:
    share = design.exploration
    variance = largest * (share * explored + (share + ibis.ifelse(design.compares, 0.5, 0.0)) * limit)
    rest = limit - share * explored - DRAW_SIGMAS * variance.abs().sqrt()
    allowed = rest / ((1 - share) * ibis.ifelse(design.compares_with_none, 0.5, 1.0)).nullif(0)
    return ibis.cases((allowed < 0, 0.0), (allowed < limit, allowed), else_=limit)


@query(units=UNITS, arms=ARMS, design=DESIGN)
def round_actions(units: ir.Table, arms: ir.Table, design: ir.Table) -> ir.Table:
    """`probability` is that of the action received, over all the ways in which an enrolled unit could get it."""
    arms = arms.mutate(share=arms.share / arms.share.sum().over(), arm_count=arms.share.count().over())
    upper = arms.share.sum().over(order_by="arm", rows=(None, 0))
    lower = arms.share.sum().over(order_by="arm", rows=(None, -1)).fill_null(0.0)
    ranges = arms.select("arm_count", drawn="arm", lower=lower, upper=upper)
    t = units.cross_join(design).join(ranges, [units.arm_draw >= ranges["lower"], units.arm_draw < ranges["upper"]])
    t = t.mutate(
        is_eligible=t.is_eligible & (t.has_every_arm | ((t.exploration < 1) & ~t.compares)),
        exploration=ibis.ifelse(t.has_every_arm, t.exploration, 0.0),
    )
    is_left_out = (t.enrolment_draw >= t.enrolment) | (t.only_picked & (t.policy_action == t.control))
    t = t.mutate(
        cohort=ibis.cases(
            (t.is_held_out, "holdout"),
            (~t.is_eligible, "ineligible"),
            (is_left_out, "not_enrolled"),
            (t.exploration_draw < t.exploration, "exploration"),
            (t.comparator_action.notnull() & (t.cohort_draw < 0.5), "comparator"),
            else_="policy",
        )
    )
    t = t.mutate(
        action=t.cohort.cases(
            ("exploration", t.drawn), ("comparator", t.comparator_action), ("policy", t.policy_action), else_=t.control
        ),
        other_action=t.comparator_action.fill_null(t.policy_action),
        is_enrolled=t.cohort.isin(["exploration", "comparator", "policy"]),
    )
    t = t.left_join(arms.select("arm", "share"), [("action", "arm")])
    by_rule = ibis.ifelse(t.action == t.policy_action, 0.5, 0.0) + ibis.ifelse(t.action == t.other_action, 0.5, 0.0)
    probability = t.exploration * t.share.fill_null(0.0) + (1 - t.exploration) * by_rule
    # A row can teach only if every arm was possible for it; otherwise the arms' means describe different units.
    all_were_possible = (t.exploration > 0) | ((t.arm_count == 2) & (t.policy_action != t.other_action))
    return t.select(
        *("unit", "cohort", "action", "policy_action", "comparator_action"),
        probability=ibis.ifelse(t.is_enrolled, probability, 1.0),
        is_trainable=t.is_enrolled & all_were_possible,
    )


@formula(advantage="float64", variance="float64", differing_share="float64", power_z="float64")
def confirmation_size(
    advantage: ir.Value, variance: ir.Value, differing_share: ir.Value, power_z: ir.Value
) -> ir.Value:
    """Units in both cohorts together, to show an advantage per unit that arises on `differing_share` of them."""
    return ((power_z + Z_95) ** 2 * 4 * variance * differing_share / (advantage * advantage).nullif(0)).ceil()


# One row for each unit and round in the two cohorts, once its outcome is complete. The money is of the action received.
OBSERVED = {
    "comparison": "int64",
    "cluster": "string",
    "is_policy": "boolean",
    "differs": "boolean",
    **dict.fromkeys(("outcome", "conversions", "outcome_value", "fixed_charge", "conversion_charge"), "float64"),
}


@query(observed=OBSERVED)
def confirmation_readout(observed: ir.Table) -> ir.Table:
    """Policy less comparator, per unit. Units that get the same action either way add an exact zero and no noise."""
    profit = observed.outcome_value * observed.outcome - observed.fixed_charge
    rows = observed.mutate(effect=observed.outcome, profit=profit - observed.conversion_charge * observed.conversions)
    rows = _scores(rows)
    rows = ibis.union(rows.mutate(is_overall=True), rows.filter(rows.differs).mutate(is_overall=False))
    keys = ["comparison", "is_overall"]
    t = rows.group_by(keys).aggregate(
        n_units=rows.count().cast("float64"),
        n_policy=rows.count(where=rows.is_policy),
        n_comparator=rows.count(where=~rows.is_policy),
        **{f"mean_{name}": rows[name].mean() for name in AMOUNTS},
        **{f"{x}_event": event_size(rows[f"{x}_noise"] ** 2, rows[f"{x}_noise"] ** 4) for x in AMOUNTS},
    )
    rows = joined(rows, t, on=keys)
    rows = rows.mutate(**{name: (rows[name] - rows[f"mean_{name}"]) / rows.n_units for name in AMOUNTS})
    t = joined(t, cluster_sums(rows, keys, AMOUNTS), cluster_counts(rows, keys), on=keys)
    t = t.mutate(scope=ibis.ifelse(t.is_overall, "overall", "differing"))
    estimates = {
        name: Estimate(
            t[f"mean_{name}"],
            t[f"{name}_squares"] * bessel(t.effective_clusters),
            t[f"{name}_event"] / t.n_units**2,
            t.n_units * 0,
        )
        for name in AMOUNTS
    }
    keep = ["comparison", "scope", "n_policy", "n_comparator"]
    t = with_p_values(with_intervals(t, estimates, keep), p_value=ibis._.profit_z)
    return t.select(*keep, *(name + bound for name in AMOUNTS for bound in BOUNDS), "p_value")


def _scores(rows: ir.Table) -> ir.Table:
    """Replaces each amount by a score whose mean over the differing units is the difference of the cohorts' means."""
    differing = rows.filter(rows.differs)
    in_policy = differing.is_policy
    means = differing.group_by("comparison").aggregate(
        policy_share=ibis.ifelse(in_policy, 1.0, 0.0).cast("float64").mean(),
        **{f"{name}_policy": differing[name].mean(where=in_policy) for name in AMOUNTS},
        **{f"{name}_comparator": differing[name].mean(where=~in_policy) for name in AMOUNTS},
    )
    t = rows.join(means.filter(means.policy_share > 0, means.policy_share < 1), "comparison")
    columns = {}
    for name in AMOUNTS:
        policy, comparator = t[f"{name}_policy"], t[f"{name}_comparator"]
        noise = ibis.ifelse(
            t.is_policy, (t[name] - policy) / t.policy_share, (comparator - t[name]) / (1 - t.policy_share)
        )
        columns[f"{name}_noise"] = ibis.ifelse(t.differs, noise, 0.0)
        columns[name] = ibis.ifelse(t.differs, policy - comparator + noise, 0.0)
    return t.select("comparison", "cluster", "is_policy", "differs", **columns)
