"""The evaluation of an experiment."""

from collections.abc import Iterator

from uplift_engine.declaration.experiment import Experiment
from uplift_engine.warehouse.steps.step import Step


def steps(experiment: Experiment) -> Iterator[Step]:
    yield from ()
