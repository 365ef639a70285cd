"""What is estimated before the checks: the outcomes of open windows, and what observational data has for a design."""

from collections.abc import Iterator

from uplift_engine.declaration.experiment import Experiment
from uplift_engine.steps.step import Step, named


def steps(experiment: Experiment) -> Iterator[Step]:
    if experiment.outcome.is_censored:
        yield Step(
            "survival",
            "One row per unit and round: its doubly robust scores for the event, and for the time without it.",
            function="uplift_engine.steps.survival:survival_scores",
            reads=("spec", "units"),
        )
    if experiment.observational:
        yield Step(
            "nuisance",
            "One row per outcome, unit, round and arm: its propensity and prediction, from models of the other folds.",
            function="uplift_engine.steps.nuisance:cross_fit_nuisance",
            reads=("spec", "units", *named(survival=experiment.outcome.is_censored)),
        )
        yield Step("overlap", "One row per unit and round: its weight, and whether every arm was open to it.")
