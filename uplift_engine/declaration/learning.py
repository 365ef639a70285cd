"""Which models are trained, and when."""

from typing import Literal

from pydantic import Field

from uplift_engine.declaration.base import Section


class LearningSettings(Section):
    learners: list[str] = Field(["auto", "response"], description="The models to train. The first one decides.")
    retrain: Literal["auto", "manual"] = Field("auto", description="`manual`: new training rows do not retrain.")
    seed: int = Field(0, description="Seeds the learners.")
