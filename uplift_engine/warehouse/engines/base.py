"""What the engine asks of a warehouse outside a dbt run. Its SQL is written once, in DuckDB's dialect."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import pyarrow as pa

from uplift_engine.errors import UpliftError

# The values of a query's `?`, or of its `$name`.
Parameters = Sequence[Any] | Mapping[str, Any]


class NotBuilt(UpliftError):
    def __init__(self, cause: object) -> None:
        super().__init__(f"{str(cause).splitlines()[0].rstrip('.')}. Run `uplift build` first.")


@dataclass(frozen=True)
class Warehouse(ABC):
    dialect: ClassVar[str]
    connection: Any
    relations: dict[str, str]  # each model's name, and its relation as SQL

    def relation(self, name: str) -> str:
        if name not in self.relations:
            raise UpliftError(f"The project has no model {name}. Declare the experiment, then run `uplift build`.")
        return self.relations[name]

    def query(self, sql: str, *parameters: Any, **named: Any) -> pa.Table:
        return self.stream(sql, named or parameters).read_all()

    def read(self, name: str, experiment: str) -> pa.Table:
        """One experiment's rows of a shared relation."""
        return self.query(f"select * from {self.relation(name)} where experiment = ?", experiment)

    @abstractmethod
    def stream(self, sql: str, parameters: Parameters = ()) -> pa.RecordBatchReader:
        """Raises `NotBuilt` where a relation is missing."""

    @abstractmethod
    def write(self, relation: str, rows: pa.Table | pa.RecordBatchReader, replace: bool = False) -> None:
        """Adds all the rows or none, by their columns' names, to a table that is created if need be."""
