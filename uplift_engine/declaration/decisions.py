"""What an outcome is worth, what treating costs, and within which limits to decide."""

from pydantic import Field

from uplift_engine.declaration.base import Label, Section


class Economics(Section):
    value: float = Field(1, description="What one unit of the outcome is worth.")
    cost: dict[Label, float] = Field({}, description="What treating one unit with each arm costs.")
    budget: float | None = Field(None, description="The most that one round may be expected to cost.")


class DecisionSettings(Section):
    economics: Economics | None = None
