"""A step in Python. On DuckDB it is a dbt model; elsewhere `uplift build` runs it between two dbt runs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from inspect import signature
from typing import Any

import duckdb
import pyarrow as pa

from uplift_engine.engines.base import Batches, Warehouse
from uplift_engine.engines.duckdb.connection import DuckDB
from uplift_engine.engines.rows import Rows


@dataclass(frozen=True)
class PythonStep:
    """A function of `Rows`. One that takes `stored` gets its own table so far, or None, and adds to it."""

    compute: Callable[..., pa.Table | Batches]
    schema: pa.Schema

    def __call__(self, session: duckdb.DuckDBPyConnection, dbt: Any, **relations: duckdb.DuckDBPyRelation) -> Any:
        """As a dbt model's stub calls it."""
        warehouse = DuckDB(session, {})
        inputs = {name: Rows(warehouse, relation.sql_query()) for name, relation in relations.items()}
        warehouse.relations["this"] = str(dbt.this)
        is_stored = self.adds_rows and warehouse.is_built("this")
        return self.result(inputs, Rows(warehouse, f"select * from {dbt.this}") if is_stored else None)

    def build(self, warehouse: Warehouse, model: str, reads: Mapping[str, str]) -> None:
        """`reads` names the model behind each of the function's arguments."""

        def rows(name: str) -> Rows:
            return Rows(warehouse, f"select * from {warehouse.relation(name)}")

        stored = rows(model) if self.adds_rows and warehouse.is_built(model) else None
        result = self.result({argument: rows(name) for argument, name in reads.items()}, stored)
        warehouse.write(warehouse.relation(model), result, replace=not self.adds_rows)

    @property
    def adds_rows(self) -> bool:
        return "stored" in signature(self.compute).parameters

    def result(self, inputs: dict[str, Rows], stored: Rows | None) -> pa.Table | Batches:
        return self.compute(**inputs, stored=stored) if self.adds_rows else self.compute(**inputs)


def python_step(schema: pa.Schema) -> Callable[[Callable[..., pa.Table | Batches]], PythonStep]:
    return lambda compute: PythonStep(compute, schema)
