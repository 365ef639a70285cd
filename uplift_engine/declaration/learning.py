"""Which models are trained, and when."""

from typing import Any, Literal

from pydantic import Field, ValidationInfo, field_validator

from uplift_engine.declaration.base import Section
from uplift_engine.learners.learner import LEARNERS, find_learner

LearnerChoice = str | dict[str, Any]


def model_name(choice: LearnerChoice) -> str:
    return choice if isinstance(choice, str) else choice["name"]


def learner_of(choice: LearnerChoice) -> dict[str, Any]:
    """As `train` takes it. With a `learner` key, `name` only labels the model, so one learner can run twice."""
    options = {"name": choice} if isinstance(choice, str) else dict(choice)
    options["name"] = options.pop("learner", options["name"])
    return options


class Groups(Section):
    uplift: float | None = Field(None, ge=0, le=1, description="The effect that counts; by default, 10% of baseline.")
    baseline: float | None = Field(None, ge=0, le=1, description="A sure thing's rate; by default, the control's.")


class LearningSettings(Section):
    learners: list[Any] = Field(
        ["auto", "response"],
        description="The models to train: names, or mappings of `name` and options. The first decides.",
    )
    retrain: Literal["auto", "manual"] = Field("auto", description="`manual`: new training rows do not retrain.")
    seed: int = Field(0, ge=0, lt=2**31, description="Seeds the learners.")
    training_memory_mb: int = Field(
        1000, ge=1, description="The most that the training rows may take, at 8 bytes a value. More are sampled."
    )
    refit: bool = Field(False, description="With a holdout: score the audience with a second fit, on all units.")
    scoring: Literal["python", "sql"] = Field("python", description="`sql`: the scores are a pure SQL model.")
    reasons: int = Field(0, ge=0, le=20, description="How many reasons to give for each unit's deciding score.")
    groups: Groups = Field(
        default_factory=lambda: Groups(uplift=None, baseline=None), description="The thresholds of `uplift_groups`."
    )

    @field_validator("learners")
    @classmethod
    def _known_learners(cls, learners: list[Any], info: ValidationInfo) -> list[Any]:
        if info.context:
            return learners
        for choice in learners:
            if not isinstance(choice.get("name") if isinstance(choice, dict) else choice, str):
                raise ValueError(f"give a learner's name, or a mapping with `name` and options, not {choice!r}")
            if isinstance(choice, dict) or choice not in LEARNERS:  # a bare name is known without importing it
                find_learner(learner_of(choice))
        names = list(map(model_name, learners))
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(
                f"{twice[0]} appears twice; give one its own name, as {{name: other, learner: {twice[0]}}}"
            )
        return learners
