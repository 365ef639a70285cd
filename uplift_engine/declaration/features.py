"""Columns known before assignment: snapshots, static tables and aggregates of events."""

import re
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from uplift_engine.declaration.base import Column, Days, Section, UnitInput

# A feature with one of these names gets the suffix `_feature`, since the engine's own columns stand beside it.
_RESERVED = {
    *("unit_id", "round", "arm", "outcome", "split", "fold", "probability", "transformed_outcome"),
    *("cluster_id", "assigned_at", "as_of", "dose"),
}
_AGGREGATES = ("count", "days_since_last", "count_distinct()", "sum()", "mean()", "min()", "max()")


def frame_name(name: str) -> str:
    return f"{name}_feature" if name.lower() in _RESERVED or name.lower().startswith("uplift_") else name


def parse_measure(text: str, allowed: tuple[str, ...]) -> dict[str, str | None]:
    """Splits `sum(amount)` into its function and its column."""
    found = re.fullmatch(r"(\w+)(?:\(\s*(\S.*?)\s*\))?", text.strip())
    if not found or found[1].lower() + ("()" if found[2] else "") not in allowed:
        raise ValueError(f"{text!r} is no measure; choose from {', '.join(allowed).replace('()', '(column)')}")
    return {"function": found[1].lower(), "column": found[2]}


class Aggregate(Section):
    measure: str = Field(description="count, days_since_last, or count_distinct, sum, mean, min or max of a column.")
    where: str | None = Field(None, description="A SQL condition on the events that count.")

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, value: Any) -> Any:
        return {"measure": value} if isinstance(value, str) else value

    @field_validator("measure")
    @classmethod
    def _known(cls, measure: str) -> str:
        parse_measure(measure, _AGGREGATES)
        return measure


class Features(UnitInput):
    windows_days: list[Days] = Field([], description="Events: the windows before assignment. By default, all time.")
    aggregates: dict[Column, Aggregate] = Field({}, description="Events: each feature's name and measure.")
    valid_from: Column | None = Field(None, description="Snapshots: the time from which a row holds.")
    valid_to: Column | None = Field(None, description="Snapshots: the time until which a row holds.")
    static: bool = Field(False, description="Vouches that the values were the same before assignment.")
    loaded_at: Column | None = Field(None, description="When a row arrived. Rows that arrived late are not used.")
    columns: list[Column] = Field([], description="Columns taken as they are.")
    ages: list[Column] = Field([], description="Date columns, each giving `<column>_age_days`.")
    gaps: dict[Column, tuple[Column, Column]] = Field({}, description="Days from one date column to another.")

    @model_validator(mode="after")
    def _guarded(self) -> Self:
        if sum(map(bool, (self.at, self.valid_from, self.static))) != 1:
            raise ValueError(
                "say when these values held, with one of `at` (events), `valid_from` (a snapshot) or, "
                "only if they cannot have changed since assignment, `static: true`"
            )
        has_columns = bool(self.columns or self.ages or self.gaps)
        if self.at and (has_columns or not self.aggregates):
            raise ValueError("events (`at`) take `aggregates`; for the latest row's `columns`, use `valid_from`")
        if not self.at and (self.aggregates or self.windows_days or not has_columns):
            raise ValueError("list `columns`, `ages` or `gaps`; `aggregates` and `windows_days` need events (`at`)")
        if self.valid_to and not self.valid_from:
            raise ValueError("`valid_to` needs `valid_from`")
        if not self.is_table and (not self.static or self.loaded_at):
            raise ValueError("name the table with `model` or `source`")
        return self

    @property
    def outputs(self) -> list[dict[str, Any]]:
        """One entry for each column that this input adds to the frame."""
        outputs: list[dict[str, Any]] = [
            *({"name": column, "function": "value", "column": column} for column in self.columns),
            *({"name": f"{column}_age_days", "function": "age", "column": column} for column in self.ages),
            *({"name": name, "function": "gap", "column": a, "until": b} for name, (a, b) in self.gaps.items()),
        ]
        for days in self.windows_days or (None,):
            for name, aggregate in self.aggregates.items():
                measure = parse_measure(aggregate.measure, _AGGREGATES)
                outputs.append({"name": f"{name}_{days}d" if days else name, "days": days, "where": aggregate.where})
                outputs[-1] |= measure
        return [output | {"name": frame_name(output["name"])} for output in outputs]
