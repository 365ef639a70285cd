"""Types that every part of the declaration uses."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from uplift_engine.tables import arm_label


def _label(value: object) -> object:
    return value if value is None or isinstance(value, list | dict) else arm_label(value)


def _source(value: object) -> object:
    return value.split(".", 1) if isinstance(value, str) else value


def _list(value: object) -> object:
    return [value] if isinstance(value, str) else value


Label = Annotated[str, BeforeValidator(_label, json_schema_input_type=str | float | bool)]
Source = Annotated[tuple[str, str] | None, BeforeValidator(_source, json_schema_input_type=str | tuple[str, str])]
Column = Annotated[str, Field(min_length=1)]
Columns = Annotated[list[Column], BeforeValidator(_list, json_schema_input_type=Column | list[Column])]
Days = Annotated[int, Field(gt=0, le=36_500, strict=True)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Input(Section):
    """Rows of a dbt model or source."""

    model: str | None = Field(None, description="The name of a dbt model, seed or snapshot.")
    source: Source = Field(None, description="A dbt source, as `name.table` or `[name, table]`.")
    where: str | None = Field(None, description="A SQL condition on the input's rows.")
    epoch: Literal["days", "seconds", "milliseconds", "microseconds"] | None = Field(
        None, description="Where its times are numbers: what they count since 1970."
    )

    @property
    def is_table(self) -> bool:
        return bool(self.model or self.source)

    @model_validator(mode="after")
    def _one_table(self) -> Self:
        if self.model and self.source:
            raise ValueError("give `model` or `source`, not both")
        return self


class Table(Input):
    """An input that must name its table."""

    @model_validator(mode="after")
    def _named(self) -> Self:
        if not self.is_table:
            raise ValueError("name the table with `model` or `source`")
        return self


class UnitInput(Input):
    """A table joined on its unit column or, with no table named, columns of the assignment's own row."""

    unit: Column | None = Field(None, description="The column with the unit's id.")
    at: Column | None = Field(None, description="Events: the column with each event's time.")
    key: Columns = Field([], description="Events: the columns that identify one. Of its copies, the first counts.")

    @model_validator(mode="after")
    def _joinable(self) -> Self:
        if self.is_table and not self.unit:
            raise ValueError("name the column with the unit's id in `unit`")
        if not self.is_table and (self.unit or self.where or self.epoch):
            raise ValueError("`unit`, `where` and `epoch` need a `model` or `source`")
        if self.key and not self.at:
            raise ValueError("`key` is for events, which have their time in `at`")
        return self
