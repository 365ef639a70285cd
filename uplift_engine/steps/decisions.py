"""The decisions of an experiment."""

from collections.abc import Iterator

from uplift_engine.declaration.experiment import Experiment
from uplift_engine.steps.step import STORE, Step, named


def steps(experiment: Experiment) -> Iterator[Step]:
    has_arms = not experiment.assignments.dose
    has_others = any(each.kind == "other" for each in experiment.further)
    if has_arms and experiment.trains and experiment.policy.tree_depth:
        yield Step(
            "tree",
            "One row: the policy tree, as a SQL expression whose value is an arm's name.",
            function="uplift_engine.steps.policy_tree:grow_tree",
            reads=("spec", "evaluation", "frame", *named(audience=experiment.audience)),
            is_lasting=True,
        )
    yield Step(
        "policy",
        "This experiment's rows of `uplift_policy` and `uplift_spend_curve`.",
        grain=("part", "policy", *named(point=experiment.trains or experiment.scores, outcome=has_others)),
        parts=named(policy=True, policy_outcomes=has_others, spend_curve=experiment.trains or experiment.scores),
    )
    if has_arms and experiment.audience:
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
            confirmation=has_arms and experiment.audience and experiment.outcome.at,
        ),
    )
