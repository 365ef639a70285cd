"""What a Python step works on: rows that stay in the warehouse until it asks for a result."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from uplift_engine.engines.base import Batches, Warehouse
from uplift_engine.sql import quote

# Part of a result, by column. A single value stands for every row, and a column that is left out is NULL.
Columns = Mapping[str, Any]

ID = pa.null()  # in a schema, stands for the type of the same column in the rows that are read
_ARRAYS = (pa.Array, pa.ChunkedArray, np.ndarray)


@dataclass(frozen=True)
class Rows:
    warehouse: Warehouse
    sql: str  # a select in DuckDB's dialect

    def select(self, columns: str) -> Rows:
        return Rows(self.warehouse, f"select {columns} from ({self.sql}) as source_rows")

    def where(self, condition: str) -> Rows:
        return Rows(self.warehouse, f"select * from ({self.sql}) as source_rows where {condition}")

    def query(self, sql: str) -> pa.Table:
        """A small result. `sql` calls these rows `frame`."""
        return self.warehouse.query(f"with frame as ({self.sql}) {sql}")

    def read(self) -> pa.Table:
        return self.warehouse.query(self.sql)

    @cached_property
    def schema(self) -> pa.Schema:
        return self.query("select * from frame limit 0").schema

    def none_of(self, schema: pa.Schema) -> pa.Table:
        return self._resolved(schema).empty_table()

    def map(self, compute: Callable[[pa.Table], Iterable[Columns]], schema: pa.Schema) -> Batches:
        """What `compute` gives for each batch of rows. On Spark it is sent to the executors, so it holds no `Rows`."""
        schema = self._resolved(schema)

        def batches(rows: pa.Table) -> Iterator[pa.RecordBatch]:
            for columns in compute(rows):
                yield from table_of(columns, schema).to_batches()

        return self.warehouse.map(self.sql, batches, schema)

    def _resolved(self, schema: pa.Schema) -> pa.Schema:
        return pa.schema(
            each.with_type(self.schema.field(each.name).type) if each.type == ID else each for each in schema
        )


def listed(names: Iterable[str]) -> str:
    return ", ".join(map(quote, names))


def table_of(columns: Columns, schema: pa.Schema) -> pa.Table:
    size = next(len(values) for values in columns.values() if isinstance(values, _ARRAYS))
    given = ((columns.get(each.name), each.type) for each in schema)
    arrays = [each if isinstance(each, _ARRAYS) else pa.repeat(pa.scalar(each, kind), size) for each, kind in given]
    return pa.table(arrays, schema=schema)
