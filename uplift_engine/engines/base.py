"""What the engine asks of a warehouse outside a dbt run. Its SQL is written once, in DuckDB's dialect."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any, ClassVar, Protocol

import pyarrow as pa

from uplift_engine.errors import UpliftError
from uplift_engine.sql import quote

# The values of a query's `?`, or of its `$name`.
Parameters = Sequence[Any] | Mapping[str, Any]
Compute = Callable[[pa.Table], Iterator[pa.RecordBatch]]


class Batches(Protocol):
    """Rows that are computed only as they are read or written."""

    @property
    def schema(self) -> pa.Schema: ...

    def read_all(self) -> pa.Table: ...


class NotBuilt(UpliftError):
    def __init__(self, cause: object) -> None:
        super().__init__(f"{str(cause).strip().splitlines()[0].rstrip('.')}. Run `uplift build` first.")


@dataclass(frozen=True)
class Warehouse(ABC):
    dialect: ClassVar[str]
    connection: Any
    relations: dict[str, str] = field(default_factory=dict)  # each model's name, and its relation as SQL

    def relation(self, name: str) -> str:
        if name not in self.relations:
            raise UpliftError(f"The project has no model {name}. Declare the experiment, then run `uplift build`.")
        return self.relations[name]

    def query(self, sql: str, *parameters: Any, **named: Any) -> pa.Table:
        return self.stream(sql, named or parameters).read_all()

    def is_built(self, name: str) -> bool:
        try:
            self.query(f"select 1 as one from {self.relation(name)} limit 0")
        except NotBuilt:
            return False
        return True

    def read(self, name: str, experiment: str) -> pa.Table:
        """One experiment's rows of a shared relation."""
        return self.query(f"select * from {self.relation(name)} where experiment = ?", experiment)

    def map(self, sql: str, compute: Compute, schema: pa.Schema) -> Batches:
        """Passes a select's rows through Python, one batch at a time, while the warehouse reads and writes others."""

        def computed(batch: pa.RecordBatch) -> tuple[int, list[pa.RecordBatch]]:
            return len(batch), list(compute(pa.table(batch)))

        def batches() -> Iterator[pa.RecordBatch]:
            unread = self.query(f"select count(*) as n from ({sql}) as counted")["n"][0].as_py()
            with ThreadPoolExecutor(1) as thread:  # a user's model may not bear more
                for read, results in thread.map(computed, self.stream(sql), buffersize=2):
                    unread -= read
                    yield from results
            if unread:  # DuckDB 1.5 ends a stream silently when its connection is used for something else
                raise UpliftError(f"{unread:,} units were not scored, because reading them was cut short. Run again.")

        return pa.RecordBatchReader.from_batches(schema, batches())

    def table_at(self, database: str | None, schema: str, identifier: str) -> str:
        """A table that is no dbt model, as SQL."""
        return ".".join(map(quote, filter(None, (database, schema, identifier))))

    @abstractmethod
    def truncate(self, relation: str) -> None:
        """Removes all rows of a table."""

    @abstractmethod
    def stream(self, sql: str, parameters: Parameters = ()) -> pa.RecordBatchReader:
        """Raises `NotBuilt` where a relation is missing."""

    @abstractmethod
    def write(self, relation: str, rows: pa.Table | Batches, replace: bool = False) -> None:
        """Adds all the rows or none, by their columns' names, to a table that is created if need be."""

    @abstractmethod
    def register(self, name: str, rows: pa.Table) -> None:
        """Makes the rows a table of this connection."""

    @abstractmethod
    def hold(self, name: str, select: str) -> None:
        """The same for the result of a select in the warehouse's own dialect."""

    @abstractmethod
    def transaction(self, *relations: str) -> AbstractContextManager[Any]:
        """Keeps other writers from these tables, as far as the warehouse can."""

    @abstractmethod
    def extend(self, relation: str, source: str, columns: Sequence[str]) -> None:
        """Adds the rows of the table `source` to a table, which grows the columns that it lacks."""


def missing_columns(
    relation: str, columns: Sequence[str], present: Mapping[str, str], given: Mapping[str, str], widths: Sequence[str]
) -> list[str]:
    """Those that the table lacks. The others must fit it: `widths` are the types of text and ever narrower numbers."""
    for name in filter(present.get, columns):
        stored, new = present[name], given[name]
        if stored not in (new, widths[0]) and (stored, new) not in combinations(widths, 2):
            raise UpliftError(
                f"Nothing was added: {relation} holds {name!r} as {stored}, and it is now {new}. "
                "Cast the feature to its former type, or give it a new name."
            )
    return [name for name in columns if name not in present]
