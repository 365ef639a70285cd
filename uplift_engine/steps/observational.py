"""What observational data needs in place of a design."""

from collections.abc import Iterator

from uplift_engine.declaration.experiment import Experiment
from uplift_engine.steps.step import Step


def steps(experiment: Experiment) -> Iterator[Step]:
    if not experiment.observational:
        return
    yield Step(
        "nuisance",
        "One row per unit, round and arm: its propensity and predicted outcome, from models of the other folds.",
        function="uplift_engine.steps.nuisance:cross_fit_nuisance",
        reads=("spec", "units"),
    )
    yield Step("overlap", "One row per unit and round: its weight, and whether every arm was open to it.")
