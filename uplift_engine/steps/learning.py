"""The stored models and their scores."""

from collections.abc import Iterator

from uplift_engine.declaration.experiment import Experiment
from uplift_engine.steps.step import Step, named


def steps(experiment: Experiment) -> Iterator[Step]:
    is_in_python = experiment.scoring == "python"
    if experiment.trains:
        yield Step(
            "model",
            "One row per version and learner: the stored model. Rows are only ever added.",
            function="uplift_engine.steps.training:train_if_needed",
            reads=("spec", "frame"),
            grain=("model_version", "model"),
            is_lasting=True,
        )
        yield Step(
            "scores",
            "One row per model, treated arm, unit and round of the experiment.",
            function="uplift_engine.steps.scoring:score" if is_in_python else None,
            reads=("spec", "frame", "model"),
            has_macro=True,
        )
    if (experiment.trains and experiment.audience) or experiment.policy.frozen:
        yield Step(
            "audience_scores",
            "One row per model, treated arm and unit to decide for. A frozen policy's scores have the split `frozen`.",
            function="uplift_engine.steps.scoring:score_audience" if is_in_python or experiment.policy.frozen else None,
            reads=("spec", *named(frame=True, audience=experiment.audience, model=experiment.trains)),
            has_macro=True,
        )
    if experiment.trains and experiment.reasons:
        yield Step(
            "reasons",
            "This experiment's rows of `uplift_reasons`.",
            function="uplift_engine.steps.reasons:reasons",
            reads=("spec", "frame", "model", *named(audience=experiment.audience)),
            grain=("unit_id", "round", "arm", "rank"),
        )
