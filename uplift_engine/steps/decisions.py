"""The decisions of an experiment."""

from collections.abc import Iterator

from uplift_engine.declaration.experiment import Experiment
from uplift_engine.steps.step import STORE, VIEW, Step


def steps(experiment: Experiment) -> Iterator[Step]:
    yield Step("score_pieces", "One row per treated arm and range of the deciding score: the effect to expect.")
    if experiment.trains and experiment.policy.tree_depth:
        yield Step("tree_sample", "One row per treated arm and sampled unit: what the tree learns from.", VIEW)
        yield Step(
            "tree",
            "One row: the policy tree, as a SQL expression whose value is an arm's name.",
            function="uplift_engine.steps.policy_tree:grow_tree",
            reads=("spec", "tree_sample"),
        )
    yield Step("policy", "This experiment's rows of `uplift_policy`.", grain=("policy",))
    if experiment.trains or experiment.scores:
        yield Step("spend_curve", "This experiment's rows of `uplift_spend_curve`.", grain=("point",))
    if experiment.policy.frozen:
        yield Step("frozen", "One row: the frozen policy that decides.", VIEW)
        yield Step(
            "frozen_scores",
            "One row per treated arm and unit to decide for, scored by the frozen policy's model.",
            function="uplift_engine.campaigns.freezing:frozen_scores",
            reads=("frozen", "audience" if experiment.audience else "frame"),
        )
    if experiment.audience:
        yield Step(
            "history",
            "This experiment's rows of `uplift_history`, with the features. Only `uplift assign` adds rows.",
            STORE,
            grain=("round", "unit_id"),
        )
    if experiment.audience and experiment.outcome.at:
        yield Step("confirmation", "This experiment's rows of `uplift_confirmation`.")
    yield Step("decisions", "This experiment's list to send. Empty unless its last run finished.", grain=("unit_id",))
    yield Step("verdict", "One row: the totals of the list, and how sure they are. `uplift_verdict` reads it.")
