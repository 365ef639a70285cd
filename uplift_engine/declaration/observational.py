"""Data in which the treatment was chosen rather than drawn."""

from typing import Literal, Self

from pydantic import Field, model_validator

from uplift_engine.declaration.base import Column
from uplift_engine.declaration.tables import TableSettings


class ObservationalSettings(TableSettings):
    observational: bool = Field(False, description="Nothing was randomised: adjust for the features instead.")
    effect_on: Literal["everyone", "treated"] = Field("everyone", description="Whom average effects describe.")
    placebo: Column | None = Field(None, description="An attribute that the treatment cannot have changed.")

    @model_validator(mode="after")
    def _adjustable(self) -> Self:
        design = self.assignments
        if not self.observational and (self.effect_on != "everyone" or self.placebo):
            raise ValueError("`effect_on` and `placebo` are for data that is declared `observational: true`")
        if self.observational and not self.features:
            raise ValueError("observational data needs `features`: all that drove both the treatment and the outcome")
        if self.observational and (design.planned_shares or design.probability or design.is_stratified):
            raise ValueError("shares, strata and probabilities describe a randomised design; drop `observational`")
        if self.placebo and design.weight:
            raise ValueError("a `placebo` is not tested under sampling weights; drop one of the two")
        attributes = [output["name"] for each in self.attributes for output in each.outputs]
        if self.placebo and self.placebo not in attributes:
            raise ValueError(f"the placebo {self.placebo!r} must be among the `attributes`, and no feature")
        return self
