"""The decisions of an experiment."""

from collections.abc import Iterator

from uplift_engine.declaration.plan import Plan
from uplift_engine.steps.step import STORE, Step, named

_PRICES = "One row per limit and level: what one more unit of it would earn."
_PRICING = "uplift_engine.steps.prices:price_limits"


def steps(experiment: Plan) -> Iterator[Step]:
    has_arms = not experiment.assignments.dose
    bounds = (getattr(experiment.economics, name) for name in ("budget", "max_count", "max_share"))
    has_limits = experiment.has_further_limits or any(bound is not None for bound in bounds) or experiment.policy.frozen
    has_others = any(each.kind == "other" for each in experiment.further)
    if has_arms and experiment.trains and experiment.policy.tree_depth:
        yield Step(
            "tree",
            "One row: the policy tree, as a SQL expression whose value is an arm's name.",
            function="uplift_engine.steps.policy_tree:grow_tree",
            reads=("spec", "evaluation", "frame", *named(audience=experiment.audience)),
            is_lasting=True,
        )
    if experiment.needs_prices:
        yield Step("options", "One row per unit and arm that would gain, with what it uses of each limit.")
        yield Step("prices", _PRICES, function=_PRICING, reads=("spec", "options"), is_lasting=True)
    yield Step(
        "policy",
        "This experiment's rows of `uplift_policy` and `uplift_spend_curve`.",
        grain=("part", "policy", *named(point=experiment.trains or experiment.scores, outcome=has_others)),
        parts=named(policy=True, policy_outcomes=has_others, spend_curve=experiment.trains or experiment.scores),
    )
    if experiment.rivals or (experiment.policy.frozen and experiment.needs_prices):
        bids = tuple(f"{name}_bids" for name in sorted([experiment.name, *experiment.rivals]))
        yield Step("bids", "One row per unit and arm that the followed policy wants, with what it uses of each limit.")
        yield Step("list_prices", _PRICES, function=_PRICING, reads=("spec",), reads_models=bids, is_lasting=True)
    if experiment.audience:
        yield Step(
            "history",
            "This experiment's rows of `uplift_history`, with the features. Only `uplift assign` adds rows.",
            STORE,
            grain=("round", "unit_id"),
        )
    yield Step("decisions", "This experiment's list to send. Empty unless its last run finished.", grain=("unit_id",))
    yield Step(
        "verdict",
        "The totals of the list and how sure they are, for `uplift_verdict` and `uplift_confirmation`.",
        parts=named(
            verdict=True,
            list_outcomes=has_others,
            limits=has_limits,
            confirmation=experiment.audience and experiment.outcome.at,
        ),
    )
