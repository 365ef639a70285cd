"""Trino, through the connection that dbt-trino opens."""

import json
from base64 import b64encode
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from copy import copy
from dataclasses import dataclass, field
from math import isfinite
from typing import Any
from uuid import uuid4

import pyarrow as pa
from trino.exceptions import Error, TrinoUserError

from uplift_engine.engines.base import NotBuilt, Parameters, Warehouse, missing_columns
from uplift_engine.engines.translation import translate_text
from uplift_engine.errors import UpliftError
from uplift_engine.sql import quote, text

_BATCH_ROWS = 20_000
_PART_CHARACTERS = 400_000  # a statement may have a million
# Any other type is read as text.
_TYPES = {
    "boolean": pa.bool_(),
    "integer": pa.int32(),
    "bigint": pa.int64(),
    "double": pa.float64(),
    "varbinary": pa.large_binary(),
    "date": pa.date32(),
    "timestamp(6)": pa.timestamp("us"),
    "timestamp(6) with time zone": pa.timestamp("us", "UTC"),
}
_READ_TYPES = _TYPES | {"tinyint": pa.int8(), "smallint": pa.int16(), "real": pa.float32(), "varbinary": pa.binary()}
_NAMES = {kind: name for name, kind in _TYPES.items()} | {pa.binary(): "varbinary"}
_WIDTHS = ("varchar", "double", "bigint", "integer")


@dataclass(frozen=True)
class Trino(Warehouse):
    """It has no temporary tables, so those of a connection are in a schema of its own."""

    dialect = "trino"
    held: set[str] = field(default_factory=set)

    def stream(self, sql: str, parameters: Parameters = ()) -> pa.RecordBatchReader:
        cursor = self.connection.cursor()
        try:
            cursor.execute(translate_text(sql, self.dialect, parameters))
            first = cursor.fetchmany(_BATCH_ROWS)
        except TrinoUserError as error:
            if error.error_name in ("TABLE_NOT_FOUND", "SCHEMA_NOT_FOUND"):
                raise NotBuilt(error.message.partition(": ")[2]) from None
            raise
        schema = pa.schema((each.name, _arrow_type(each.type_code)) for each in cursor.description)

        def batches(rows: list[Any]) -> Iterator[pa.RecordBatch]:
            while rows:
                yield pa.record_batch([pa.array(values) for values in zip(*rows, strict=True)], schema.names).cast(
                    schema
                )
                rows = cursor.fetchmany(_BATCH_ROWS)

        return pa.RecordBatchReader.from_batches(schema, batches(first))

    def write(self, relation: str, rows: pa.Table | pa.RecordBatchReader, replace: bool = False) -> None:
        """Rows go up as JSON, in parts that fit a statement. One last statement then adds them all."""
        self.hold("uplift_parts", "select 0 as batch, 0 as part, cast('' as varchar) as json where false")
        for number, batch in enumerate(rows.to_batches(_BATCH_ROWS) if isinstance(rows, pa.Table) else rows):
            columns = (list(map(_unless_nan, each.to_pylist())) for each in batch)
            whole = json.dumps(list(zip(*columns, strict=True)), default=_as_text)
            for start in range(0, len(whole), _PART_CHARACTERS):
                part = text(whole[start : start + _PART_CHARACTERS])
                self._execute(f"insert into uplift_parts values ({number}, {start}, {part})")
        kinds = [_name_of(each.type) for each in rows.schema]
        sent = ", ".join(
            f"c{place} {kind if kind in ('boolean', 'double') else 'varchar'}" for place, kind in enumerate(kinds)
        )
        values = (
            f"from_base64(c{place})" if kind == "varbinary" else f"cast(c{place} as {kind})"
            for place, kind in enumerate(kinds)
        )
        names = list(map(quote, rows.schema.names))
        select = f"""
            select {", ".join(f"{value} as {name}" for value, name in zip(values, names, strict=True))}
            from (select array_join(array_agg(json order by part), '') as json from uplift_parts group by batch)
            cross join unnest(cast(json_parse(json) as array(row({sent}))))"""
        if replace or not self._types(relation):
            self._execute(f"create or replace table {relation} as {select}")
        else:
            self._execute(f"insert into {relation} ({', '.join(names)}) {select}")

    def truncate(self, relation: str) -> None:
        self._execute(f"delete from {relation}")

    def register(self, name: str, rows: pa.Table) -> None:
        self.write(name, rows, replace=True)
        self.held.add(name)

    def hold(self, name: str, select: str) -> None:
        self._execute(f"create schema if not exists {self.connection.schema}")
        self._execute(f"create or replace table {name} as {select}")
        self.held.add(name)

    def drop_held(self) -> None:
        if self.held:
            self._execute(f"drop schema {self.connection.schema} cascade")

    def transaction(self, *relations: str) -> AbstractContextManager[Any]:
        return nullcontext()

    def extend(self, relation: str, source: str, columns: Sequence[str]) -> None:
        present, given = self._types(relation), self._types(source)
        for name in missing_columns(relation, columns, present, given, _WIDTHS):
            self._execute(f"alter table {relation} add column {quote(name)} {given[name]}")
        values = ", ".join(f"cast({quote(name)} as {present.get(name, given[name])})" for name in columns)
        self._execute(f"insert into {relation} ({', '.join(map(quote, columns))}) select {values} from {source}")

    def _types(self, relation: str) -> dict[str, str]:
        try:
            return {row[0]: row[1] for row in self._execute(f"describe {relation}")}
        except TrinoUserError:
            return {}

    def _execute(self, sql: str) -> list[Any]:
        return self.connection.cursor().execute(sql).fetchall()


def _arrow_type(name: str) -> pa.DataType:
    if name.startswith("timestamp"):
        return pa.timestamp("us", "UTC" if name.endswith("zone") else None)
    return pa.float64() if name.startswith("decimal") else _READ_TYPES.get(name, pa.string())


def _name_of(kind: pa.DataType) -> str:
    return f"decimal({kind.precision}, {kind.scale})" if pa.types.is_decimal(kind) else _NAMES.get(kind, "varchar")


def _unless_nan(value: Any) -> Any:
    return None if isinstance(value, float) and not isfinite(value) else value


def _as_text(value: Any) -> str:
    return b64encode(value).decode() if isinstance(value, bytes) else str(value)


@contextmanager
def connect(credentials: Any, read_only: bool) -> Iterator[Warehouse]:
    from dbt.adapters.contracts.connection import Connection
    from dbt.adapters.trino import TrinoConnectionManager

    own = copy(credentials)
    own.schema, own.cert = f"uplift_scratch_{uuid4().hex[:12]}", True if own.cert is None else own.cert
    with closing(TrinoConnectionManager.open(Connection("trino", "uplift", own)).handle.handle) as connection:
        warehouse = Trino(connection)
        try:
            yield warehouse
        except Error as error:
            raise UpliftError(f"Trino answered: {getattr(error, 'message', error)}") from None
        finally:
            with suppress(Error):
                warehouse.drop_held()
