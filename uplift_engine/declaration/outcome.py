"""What is measured after assignment, and until when the measurements are complete."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from uplift_engine.declaration.base import Column, Days, Section, Table, UnitInput
from uplift_engine.declaration.features import parse_measure

_MEASURES = ("any", "count", "sum()", "time_without")


class IdMap(Table):
    unit: Column = Field(description="The column with the id under which a unit was assigned.")
    alias: Column = Field(description="The column with another id of that unit, which events may carry.")


class Quantile(Section):
    quantile: float = Field(ge=0.5, lt=1, description="Of the outcomes other than zero, over all arms.")


class Measured(UnitInput):
    label: Column | None = Field(None, description="What the report calls that which is counted, such as `churn`.")
    measure: str | None = Field(None, description="Events: any, count, sum(column), or time_without one.")
    window_days: Days | None = Field(None, description="Events: how long after assignment they count.")
    window_column: Column | None = Field(None, description="The assignments' column with each unit's shorter window.")
    id_map: IdMap | None = Field(None, description="Events: a table of the other ids that units go by.")
    column: Column | None = Field(None, description="In place of events: the column with a finished outcome.")
    if_missing: Literal[0, 1, "leave_out"] | None = Field(None, description="What a blank in that column means.")
    cap: Annotated[float, Field(gt=0)] | Quantile | None = Field(None, description="The most that one unit counts for.")

    def _require_events_or_column(self, may_have_measure: bool = False) -> None:
        events = {"at": self.at, "measure": self.measure, "window_days": self.window_days}
        if self.column and (
            self.at or self.window_days or self.window_column or (self.measure and not may_have_measure)
        ):
            raise ValueError("give a finished `column`, or `at`, `measure` and `window_days`, not both")
        missing = [key for key, value in {"model": self.is_table, **events}.items() if not value]
        if not self.column and missing:
            raise ValueError(f"an outcome from events needs {', '.join(missing)}; a finished one needs `column`")
        if self.id_map if self.column else self.if_missing is not None:
            raise ValueError("`id_map` is for events, and `if_missing` for a finished `column`")
        _ = self.aggregate

    @property
    def aggregate(self) -> dict[str, str | None] | None:
        return parse_measure(self.measure, _MEASURES) if self.measure else None


class Outcome(Measured):
    censored: bool = Field(
        False, description="Events: a unit whose window is open counts for as long as it was watched."
    )
    duration: Column | None = Field(None, description="`column` says whether the event was seen, after this long.")
    horizon: float | None = Field(None, gt=0, description="With `duration`: the time within which the event counts.")

    @model_validator(mode="after")
    def _measurable(self) -> Self:
        self._require_events_or_column(may_have_measure=bool(self.duration))
        if (self.duration is None) != (self.horizon is None) or (self.duration and (self.is_table or self.censored)):
            raise ValueError("`duration` and `horizon` go together, with a `column` of the assignments' own rows")
        if self.censored and self.column:
            raise ValueError("`censored` is for events; with a `column`, give `duration` and `horizon`")
        if self.is_censored and (self.measure or "any") not in ("any", "time_without"):
            raise ValueError("open windows can count only for the `measure` any or time_without")
        if self.is_censored and (self.cap or self.window_column or self.if_missing is not None):
            raise ValueError("a time to an event takes no `cap`, `window_column` or `if_missing`; remove it")
        return self

    @property
    def is_censored(self) -> bool:
        return self.censored or bool(self.duration)

    @property
    def name(self) -> str:
        return self.label or self.column or "outcome"


class OtherOutcome(Measured):
    ratio: tuple[Column, Column] | None = Field(None, description="In place of a measure: one outcome over another.")
    value: float | None = Field(None, description="What one more adds to the profit; negative for a loss.")
    max_increase: float | None = Field(
        None, ge=0, description="A guardrail: the most that a list may add to its total."
    )
    max_decrease: float | None = Field(None, ge=0, description="A guardrail: the most that a list may take from it.")

    @model_validator(mode="after")
    def _measurable(self) -> Self:
        if not self.ratio:
            self._require_events_or_column()
        elif self.model_fields_set - {"ratio", "label"}:
            raise ValueError("a `ratio` is only reported, and takes no key but `label`; value its two outcomes instead")
        if self.max_increase is not None and self.max_decrease is not None:
            raise ValueError("give `max_increase` or `max_decrease`, not both")
        return self

    @property
    def is_guardrail(self) -> bool:
        return self.max_increase is not None or self.max_decrease is not None


class Watermark(Table):
    column: Column = Field(description="The time column whose latest value says how far the data reaches.")
    lag_days: float = Field(0, ge=0, description="Days before that value in which rows may still arrive.")
