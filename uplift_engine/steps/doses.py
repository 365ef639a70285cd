"""The steps of an experiment whose treatment is an amount, from its frame on."""

from collections.abc import Iterator

from uplift_engine.declaration.plan import Plan
from uplift_engine.steps import decisions, evaluation
from uplift_engine.steps.step import Step, named


def steps(experiment: Plan) -> Iterator[Step]:
    if experiment.observational:
        yield Step(
            "dose_residuals",
            "One row per unit and round: its dose and outcome as the other folds predict them, and what is left.",
            function="uplift_engine.steps.dose_training:dose_residuals",
            reads=("spec", "units"),
        )
    yield Step(
        "model",
        "One row per version and learner: the stored model. Rows are only ever added.",
        function="uplift_engine.steps.dose_training:train_if_needed",
        reads=("spec", "frame"),
        grain=("model_version", "model"),
        is_lasting=True,
    )
    yield Step(
        "dose_grid",
        "One row per model, unit, round and dose of the grid, for the experiment's units and the audience.",
        function="uplift_engine.steps.dose_scoring:score_grid",
        reads=("spec", "frame", "model", *named(audience=experiment.audience)),
    )
    if experiment.policy.frozen:
        yield Step(
            "audience_scores",
            "One row per dose and unit to decide for, from the frozen policy's model.",
            function="uplift_engine.steps.scoring:score_audience",
            reads=("spec", "frame", *named(audience=experiment.audience)),
        )
    yield Step("dose_slopes", "One row per model, unit and round: the slope of its response, and its residual.")
    yield from evaluation.steps(experiment)
    yield from decisions.steps(experiment)
    yield Step("dose_saturation", "This experiment's rows of `uplift_dose_saturation`.", grain=("unit_id",))
