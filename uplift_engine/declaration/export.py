"""Where the shared relations are published as files after each run."""

from typing import Any, Literal

from pydantic import Field, ValidationError, field_validator

from uplift_engine.declaration.base import Section
from uplift_engine.declaration.experiment import describe


class Export(Section):
    folder: str = Field(min_length=1, description="Where the files go: an absolute path, or one from the project.")
    format: Literal["parquet", "csv"] = Field("parquet", description="The format of the files.")
    relations: list[str] | None = Field(None, description="The relations to publish. By default, all.")
    targets: list[str] | None = Field(None, description="The dbt targets whose runs export. By default, all.")

    store: str | None = Field(None, description="On DuckDB: a folder for a copy of what is stored, which restores it.")

    @field_validator("folder", "store")
    @classmethod
    def _local(cls, folder: str) -> str:
        if folder and ("://" in folder or folder.startswith("~")):
            raise ValueError(f"{folder!r} is no plain path; name a folder on a local or mounted disk")
        return folder


def export_problems(declared: Any) -> list[str]:
    try:
        if declared is not None:
            Export.model_validate(declared)
    except ValidationError as invalid:
        return [f"export: {describe(error)}" for error in invalid.errors()]
    return []
