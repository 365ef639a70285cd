"""The evaluation of an experiment."""

from collections.abc import Iterator

from uplift_engine.declaration.experiment import Experiment
from uplift_engine.steps.step import Step


def steps(experiment: Experiment) -> Iterator[Step]:
    yield Step("evidence", "One row per model, treated arm and unit: its outcome, predictions and score.")
    yield Step("comparisons", "This experiment's average effects, segment effects and comparisons of arms.")
    if not (experiment.trains or experiment.score_names):
        return
    yield Step("blocks", "One row per model, treated arm and run of neighbouring scores: the sums of its units.")
    yield Step("effects", "One row per model, treated arm and range of the ranking. Curves and buckets read it.")
    yield Step("metrics", "This experiment's rows of `uplift_metrics` and `uplift_model_comparisons`.")
    if experiment.clan:
        yield Step("clan", "This experiment's rows of `uplift_clan`.")
    if experiment.trains and experiment.repeated_splits:
        yield Step(
            "halves",
            "One row per repeated split, treated arm and unit of the half that the split's model did not learn from.",
            function="uplift_engine.steps.repeated_splits:score_splits",
            reads=("spec", "frame", "units"),
        )
        yield Step("split_medians", "This experiment's rows of `uplift_repeated_splits`.")
