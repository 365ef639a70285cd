"""What is measured after assignment, and until when the measurements are complete."""

from typing import Literal, Self

from pydantic import Field, model_validator

from uplift_engine.declaration.base import Column, Days, Table, UnitInput
from uplift_engine.declaration.features import parse_measure

_MEASURES = ("any", "count", "sum()")


class IdMap(Table):
    unit: Column = Field(description="The column with the id under which a unit was assigned.")
    alias: Column = Field(description="The column with another id of that unit, which events may carry.")


class Outcome(UnitInput):
    measure: str | None = Field(None, description="Events: any, count or sum(column).")
    window_days: Days | None = Field(None, description="Events: how long after assignment they count.")
    id_map: IdMap | None = Field(None, description="Events: a table of the other ids that units go by.")
    column: Column | None = Field(None, description="In place of events: the column with a finished outcome.")
    if_missing: Literal[0, 1, "leave_out"] | None = Field(None, description="What a blank in that column means.")

    @model_validator(mode="after")
    def _events_or_column(self) -> Self:
        events = {"at": self.at, "measure": self.measure, "window_days": self.window_days}
        if self.column and any(events.values()):
            raise ValueError("give a finished `column`, or `at`, `measure` and `window_days`, not both")
        missing = [key for key, value in {"model": self.is_table, **events}.items() if not value]
        if not self.column and missing:
            raise ValueError(f"an outcome from events needs {', '.join(missing)}; a finished one needs `column`")
        if self.id_map if self.column else self.if_missing is not None:
            raise ValueError("`id_map` is for events, and `if_missing` for a finished `column`")
        _ = self.aggregate
        return self

    @property
    def aggregate(self) -> dict[str, str | None] | None:
        return parse_measure(self.measure, _MEASURES) if self.measure else None


class Watermark(Table):
    column: Column = Field(description="The time column whose latest value says how far the data reaches.")
    lag_days: float = Field(0, ge=0, description="Days before that value in which rows may still arrive.")
