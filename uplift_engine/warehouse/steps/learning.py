"""The stored models and their scores."""

from collections.abc import Iterator

from uplift_engine.declaration.experiment import Experiment
from uplift_engine.warehouse.steps.step import STORE, Step


def steps(experiment: Experiment) -> Iterator[Step]:
    if not experiment.trains:
        return
    yield Step(
        "model",
        "One row per version and learner: the stored model. Rows are only ever added.",
        STORE,
        function="uplift_engine.warehouse.training:train_if_needed",
        reads=("spec", "frame"),
        grain=("model_version", "model"),
    )
    yield Step(
        "scores",
        "One row per model, treated arm, unit and round, for the experiment's units and the audience.",
        function="uplift_engine.warehouse.scoring:score",
        reads=("spec", "frame", "model", *(["audience"] if experiment.audience else [])),
    )
