"""All that is measured of a unit beside the outcome: other outcomes, delivery, and other shapes of the same measure."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from uplift_engine.declaration.decisions import DecisionSettings
from uplift_engine.declaration.outcome import Measured


@dataclass(frozen=True)
class FurtherOutcome:
    name: str
    kind: Literal["other", "received", "uncapped", "censored"]
    column: str  # of the frame
    source: Measured | None = None  # none where another outcome's measuring gives the column
    value: float | None = None
    is_learned: bool = False

    @property
    def model(self) -> str:
        """The name of its stored model and its scores."""
        return f"outcome:{self.name}"


def further_outcomes(settings: DecisionSettings) -> Iterator[FurtherOutcome]:
    outcome = settings.outcome
    if outcome.cap:
        yield FurtherOutcome(f"{outcome.name}_uncapped", "uncapped", "uplift_uncapped_outcome")
    if outcome.is_censored:
        name = "event" if outcome.measure == "time_without" else "time_without"
        yield FurtherOutcome(name, "censored", "uplift_survival")
    for number, (name, other) in enumerate(settings.other_outcomes.items(), 1):
        column, is_learned = f"uplift_outcome_{number}", bool(other.value or other.is_guardrail)
        if not other.ratio:
            yield FurtherOutcome(name, "other", column, other, other.value, is_learned)
        if other.cap:
            yield FurtherOutcome(f"{name}_uncapped", "uncapped", f"uplift_uncapped_outcome_{number}")
    if received := settings.assignments.received:
        is_paid = any(cost.on_delivery for cost in settings.economics.cost.values())
        source = Measured.model_validate({"column": received, "if_missing": 0})
        yield FurtherOutcome("received", "received", "uplift_received", source, is_learned=is_paid)
