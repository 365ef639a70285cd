"""DuckDB, in this process."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from uplift_engine.engines.base import Batches, NotBuilt, Parameters, Warehouse
from uplift_engine.sql import quote, text

_BATCH_ROWS = 122_880  # a row group
_BATCH_VALUES = 8_000_000  # so that a wide table's batches stay small


class DuckDB(Warehouse):
    dialect = "duckdb"

    def stream(self, sql: str, parameters: Parameters = ()) -> pa.RecordBatchReader:
        try:
            rows = self.connection.sql(sql, params=parameters)
            return rows.to_arrow_reader(min(_BATCH_ROWS, _BATCH_VALUES // len(rows.columns)))
        except duckdb.CatalogException as error:
            raise NotBuilt(error) from None

    def write(self, relation: str, rows: pa.Table | Batches, replace: bool = False) -> None:
        self.connection.register("uplift_written", rows)
        start = f"create or replace table {relation} as" if replace else f"insert into {relation} by name"
        self.connection.execute(f"{start} select * from uplift_written")

    def truncate(self, relation: str) -> None:
        self.connection.execute(f"truncate {relation}")

    def register(self, name: str, rows: pa.Table) -> None:
        self.connection.register(name, rows)

    def hold(self, name: str, select: str) -> None:
        self.connection.execute(f"create or replace temporary table {name} as {select}")

    @contextmanager
    def transaction(self, *relations: str) -> Iterator[None]:
        self.connection.begin()
        yield
        self.connection.commit()

    def extend(self, relation: str, source: str, columns: Sequence[str]) -> None:
        """A column whose type has changed is widened."""
        rows = f"select {', '.join(map(quote, columns))} from {source}"
        present = self._types(f"select * from {relation}")
        for name, kind in self._types(f"select * from {relation} union all by name {rows}").items():
            if name not in present:
                self.connection.execute(f"alter table {relation} add column {quote(name)} {kind}")
            elif kind != present[name]:
                self.connection.execute(f"alter table {relation} alter column {quote(name)} type {kind}")
        self.connection.execute(f"insert into {relation} by name {rows}")

    def _types(self, select: str) -> dict[str, str]:
        return {each["column_name"]: each["column_type"] for each in self.query(f"describe {select}").to_pylist()}


@dataclass
class PlainFile:
    """The credentials of a target that needs nothing of dbt-duckdb, which takes seconds to import."""

    path: str
    database: str
    schema: str
    settings: dict[str, Any]
    config_options: dict[str, Any] | None = None


@contextmanager
def connect(credentials: Any, read_only: bool) -> Iterator[Warehouse]:
    reader = copy(credentials)
    if read_only and Path(credentials.path).is_file():
        reader.config_options = {**(credentials.config_options or {}), "access_mode": "READ_ONLY"}
    opened = _plain_connection if isinstance(credentials, PlainFile) else _adapter_connection
    with ExitStack() as stack:
        try:
            connection = stack.enter_context(opened(reader))
        except duckdb.ConnectionException:  # this process, such as a notebook, has the file open for writing
            connection = stack.enter_context(opened(credentials))
        yield DuckDB(connection)


@contextmanager
def _plain_connection(file: PlainFile) -> Iterator[Any]:
    with duckdb.connect(file.path, config=file.config_options or {}) as connection:
        for name, value in file.settings.items():
            connection.execute(f"set {name} = {text(str(value))}")
        yield connection


@contextmanager
def _adapter_connection(credentials: Any) -> Iterator[Any]:
    from dbt.adapters.contracts.connection import Connection
    from dbt.adapters.duckdb import DuckDBConnectionManager

    try:
        with closing(DuckDBConnectionManager.open(Connection("duckdb", "uplift", credentials)).handle) as handle:
            yield handle.cursor()
    finally:
        DuckDBConnectionManager.close_all_connections()
