"""The stored models and their scores."""

from collections.abc import Iterator

from uplift_engine.declaration.experiment import Experiment
from uplift_engine.steps.step import STORE, Step


def steps(experiment: Experiment) -> Iterator[Step]:
    if not experiment.trains:
        return
    yield Step(
        "model",
        "One row per version and learner: the stored model. Rows are only ever added.",
        STORE,
        function="uplift_engine.steps.training:train_if_needed",
        reads=("spec", "frame"),
        grain=("model_version", "model"),
    )
    yield Step(
        "model_facts",
        "One row per fact about a model of the newest version: importance, rules, coefficients, and bins for drift.",
        function="uplift_engine.steps.model_facts:model_facts",
        reads=("model",),
    )
    yield Step(
        "scores",
        "One row per model, treated arm, unit and round, for the experiment's units and the audience.",
        function="uplift_engine.steps.scoring:score" if experiment.scoring == "python" else None,
        reads=("spec", "frame", "model", *(["audience"] if experiment.audience else [])),
    )
    if experiment.reasons:
        yield Step(
            "reasons",
            "This experiment's rows of `uplift_reasons`.",
            function="uplift_engine.steps.reasons:reasons",
            reads=("spec", "frame", "model", *(["audience"] if experiment.audience else [])),
            grain=("unit_id", "round", "arm", "rank"),
        )
