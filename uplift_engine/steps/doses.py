"""The steps of an experiment whose treatment is an amount, from its frame on."""

from collections.abc import Iterator
from dataclasses import dataclass, fields

from uplift_engine.declaration.experiment import Experiment
from uplift_engine.steps import decisions, evaluation, learning
from uplift_engine.steps.step import STORE, VIEW, Step

_DECIDED = ("score_pieces", "policy", "spend_curve", "decisions", "verdict")


@dataclass(frozen=True)
class DoseStep(Step):
    """A step that experiments with arms have too. `call` is its Jinja, with `{}` for the plan."""

    call: str = ""

    def stub(self, experiment: str) -> str:
        return super().stub(experiment).replace(f"uplift.{self.name}(plan)", self.call.format("plan"))


def steps(experiment: Experiment) -> Iterator[Step]:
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
        STORE,
        function="uplift_engine.steps.dose_training:train_if_needed",
        reads=("spec", "frame"),
        grain=("model_version", "model"),
    )
    yield from (step for step in learning.steps(experiment) if step.name == "model_facts")
    yield Step(
        "dose_grid",
        "One row per model, unit, round and dose of the grid, for the experiment's units and the audience.",
        function="uplift_engine.steps.dose_scoring:score_grid",
        reads=("spec", "frame", "model", *(["audience"] if experiment.audience else [])),
    )
    yield DoseStep("scores", "This experiment's rows of `uplift_scores`.", VIEW, call="uplift.dose_scores({})")
    yield Step("dose_slopes", "One row per model, unit and round: the slope of its response, and its residual.")
    yield from evaluation.steps(experiment)
    yield Step("dose_response", "This experiment's rows of `uplift_dose_response`.", grain=("model", "dose"))
    for step in decisions.steps(experiment):
        if step.name in _DECIDED:  # these see each dose of the grid as an arm
            own = {each.name: getattr(step, each.name) for each in fields(step)}
            yield DoseStep(**own, call=f"uplift.{step.name}(uplift.grid_plan({{}}))")
    yield Step("dose_saturation", "This experiment's rows of `uplift_dose_saturation`.", grain=("unit_id",))
