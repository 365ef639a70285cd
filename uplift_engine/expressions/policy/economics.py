"""What treating a unit is expected to earn and cost, and, where its outcome is known, unbiased measures of both."""

import ibis
import ibis.expr.types as ir

from uplift_engine.expressions.policy.allocation import LIMITS
from uplift_engine.expressions.policy.calibration import ARM, NO_BOUND, PIECES, calibrated_uplift
from uplift_engine.expressions.policy.steps import OPTIONS
from uplift_engine.expressions.query import formula, query

# One row an experiment. The limits are for one round on an audience of `audience_units`; NULL does not bind.
TERMS = {
    "experiment": "int64",
    "lower_is_better": "boolean",
    "has_value": "boolean",  # without a value, costs count against the budget only
    "significant_only": "boolean",
    **dict.fromkeys(("audience_units", "budget", "max_count", "max_share", "min_return"), "float64"),
}
# Passed along, which spares a join back to the units. `is_named`: a rule names this arm for the unit.
_CARRIED = {"as_of": "timestamp", "is_held_out": "boolean", "is_named": "boolean", "sampling_weight": "float64"}
# One row for each unit and treated arm.
CANDIDATES = {
    **_CARRIED,
    "experiment": "int64",
    "unit": "int64",
    "arm": "string",
    "draw": "float64",
    "is_eligible": "boolean",
    # Predictions. NULL intervals and outcomes are taken from the score's piece.
    **dict.fromkeys(("score", "score_low", "score_high", "predicted_treated"), "float64"),
    # Money. `value` and `revenue` are for one unit of outcome.
    **dict.fromkeys(("value", "revenue", "fixed_cost", "conversion_cost", "revenue_share"), "float64"),
    # What the other outcomes add to the profit, as expected and as measured, and the expected cost of delivery.
    **dict.fromkeys(("other_gain", "other_profit", "delivery_cost", "delivery_paid"), "float64"),
    # From the evidence, and NULL for an audience. `treated_weight` is 0 outside this arm.
    **dict.fromkeys(("effect", "treated_weight", "outcome", "conversions"), "float64"),
    "is_out_of_sample": "boolean",
    "cluster": "int64",
}
PRICED = {
    **OPTIONS,
    **_CARRIED,
    "arm": "string",
    "cluster": "int64",
    **dict.fromkeys(("is_eligible", "is_priced", "is_scored", "is_significant", "is_out_of_sample"), "boolean"),
    # Profit is `outcome_value` * outcome less the charges in this arm, and `worth` * outcome in the control.
    **dict.fromkeys(("worth", "outcome_value", "fixed_charge", "conversion_charge"), "float64"),
    **dict.fromkeys(("uplift", "effect", "profit"), "float64"),
}


@formula(outcome="float64", is_count="boolean")
def conversions(outcome: ir.Value, is_count: ir.Value) -> ir.Value:
    """How often a cost on conversion is paid: for each counted event, and otherwise once for any outcome above 0."""
    return ibis.ifelse(is_count, outcome, ibis.ifelse(outcome > 0, 1.0, 0.0))


@query(candidates=CANDIDATES, pieces=PIECES, terms=TERMS)
def priced_options(candidates: ir.Table, pieces: ir.Table, terms: ir.Table) -> ir.Table:
    """`uplift`, `cost` and `gain` are expected; `effect` and `profit` are measured, as doubly robust scores."""
    pieces = _needed(pieces.join(terms, "experiment"))
    score = candidates.score.fill_null(0.0)
    t = candidates.join(pieces, [*ARM, score > pieces.score_from, score <= pieces.score_to])
    t = t.mutate(
        uplift=calibrated_uplift(t),
        sign=ibis.ifelse(t.lower_is_better, -1.0, 1.0),
        charge=ibis.ifelse(t.has_value, 1.0, 0.0),
        treated=t.predicted_treated.fill_null(t.outcome_treated),
        is_priced=((t.value + t.revenue).notnull() & (t.fixed_cost >= 0) & (t.conversion_cost >= 0)).fill_null(False),
    )
    rate = t.revenue_share * t.revenue
    cost_of_outcome = rate + t.conversion_cost * t.conversions_per_outcome
    spending = rate * t.outcome + t.conversion_cost * t.conversions - cost_of_outcome * t.treated
    is_significant = ibis.ifelse(
        t.lower_is_better, t.score_high.fill_null(t.uplift_high) < 0, t.score_low.fill_null(t.uplift_low) > 0
    )
    t = t.select(
        *("experiment", "unit", "option", "arm", "draw", "cluster", "uplift", "effect", "is_priced", "charge"),
        *(*_CARRIED, "is_out_of_sample", "other_gain", "other_profit"),
        fixed_charge=t.charge * (t.fixed_cost + t.delivery_cost),
        conversion_charge=t.charge * t.conversion_cost,
        is_eligible=t.is_eligible.fill_null(False) & t.is_priced & ~t.is_held_out,
        is_scored=t.score.notnull(),
        is_significant=~t.significant_only | (t.score.notnull() & is_significant),
        worth=t.sign * t.value,
        outcome_value=t.sign * t.value - t.charge * rate,
        cost=t.fixed_cost + t.delivery_cost + cost_of_outcome * ibis.greatest(t.treated, 0.0),
        paid=t.fixed_cost + t.delivery_paid + cost_of_outcome * t.treated + t.treated_weight * spending,
    )
    return t.mutate(
        gain=t.worth * t.uplift + t.other_gain - t.charge * t.cost,
        profit=t.worth * t.effect + t.other_profit - t.charge * t.paid,
    ).select(*PRICED)


@query(options=PRICED)
def allowed_options(options: ir.Table) -> ir.Table:
    return options.filter(options.is_eligible, options.is_significant)


@query(options=PRICED)
def open_options(options: ir.Table) -> ir.Table:
    """The options that targeting may choose from."""
    return allowed_options(options).filter(options.is_scored)


@query(options=PRICED)
def random_order(options: ir.Table) -> ir.Table:
    """With `limits_in_random_order`, makes the allocator take a fixed rule's picks in the order of their draws."""
    return options.mutate(gain=1.0).select(*OPTIONS)


@query(limits=LIMITS)
def limits_in_random_order(limits: ir.Table) -> ir.Table:
    return limits.mutate(cost_weight=0.0, count_weight=1.0, min_gain_per_cost=ibis.null().cast("float64"))


@query(terms=TERMS)
def round_limits(terms: ir.Table) -> ir.Table:
    """The limits of one round on the audience, as the allocator takes them."""
    by_number, by_share = terms.max_count, terms.max_share * terms.audience_units
    t = terms.mutate(max_count=ibis.least(by_number.fill_null(by_share), by_share.fill_null(by_number)))
    return t.mutate(
        units=t.audience_units,
        min_gain_per_cost=t.min_return - 1,
        cost_weight=ibis.ifelse(t.max_count.isnull(), 1.0, 0.0),
        count_weight=ibis.ifelse(t.max_count.isnull(), 0.0, 1.0),
    ).select(*LIMITS)


def _needed(pieces: ir.Table) -> ir.Table:
    """A score that is calibrated by a line needs only one piece, which spares every unit a search."""
    is_whole = pieces.keeps_score & ~pieces.significant_only
    kept = pieces.mutate(score_to=ibis.ifelse(is_whole, NO_BOUND, pieces.score_to), is_whole=is_whole)
    return kept.filter(~kept.is_whole | (kept.piece == 0))
