"""PostgreSQL, through the connection that dbt-postgres opens."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any
from uuid import uuid4

import psycopg2
import pyarrow as pa
from psycopg2.extras import execute_values

from uplift_engine.engines.base import NotBuilt, Parameters, Warehouse, missing_columns
from uplift_engine.engines.translation import translate_text
from uplift_engine.errors import UpliftError
from uplift_engine.sql import quote

_BATCH_ROWS = 20_000
_NUMERIC = 1700
# Each type's number in PostgreSQL's catalog, its name there, and its Arrow type. Any other is read as text.
_TYPES = (
    (16, "boolean", pa.bool_()),
    (17, "bytea", pa.binary()),
    (17, "bytea", pa.large_binary()),
    (20, "bigint", pa.int64()),
    (21, "smallint", pa.int16()),
    (23, "integer", pa.int32()),
    (700, "real", pa.float32()),
    (701, "double precision", pa.float64()),
    (_NUMERIC, "double precision", pa.float64()),
    (1082, "date", pa.date32()),
    (1114, "timestamp without time zone", pa.timestamp("us")),
    (1184, "timestamp with time zone", pa.timestamp("us", "UTC")),
)
_ARROW_TYPES = {number: kind for number, _, kind in reversed(_TYPES)}
_NAMES = {kind: name for _, name, kind in _TYPES}
_WIDTHS = ("text", "double precision", "bigint", "integer", "smallint")


class Postgres(Warehouse):
    dialect = "postgres"

    def stream(self, sql: str, parameters: Parameters = ()) -> pa.RecordBatchReader:
        cursor = self.connection.cursor(name=uuid4().hex)  # a named cursor leaves the rows on the server
        try:
            cursor.execute(translate_text(sql, self.dialect, parameters))
        except psycopg2.errors.UndefinedTable as error:
            self.connection.rollback()
            raise NotBuilt(error) from None
        first = cursor.fetchmany(_BATCH_ROWS)
        schema = pa.schema([(each.name, _ARROW_TYPES.get(each.type_code, pa.string())) for each in cursor.description])

        def batches(rows: list[tuple[Any, ...]]) -> Iterator[pa.RecordBatch]:
            with cursor:
                while rows:
                    yield pa.record_batch(list(zip(*rows, strict=True)), schema=schema)
                    rows = cursor.fetchmany(_BATCH_ROWS)

        return pa.RecordBatchReader.from_batches(schema, batches(first))

    def write(self, relation: str, rows: pa.Table | pa.RecordBatchReader, replace: bool = False) -> None:
        columns = ", ".join(f"{quote(each.name)} {_name_of(each.type)}" for each in rows.schema)
        insert = f"insert into {relation} ({', '.join(map(quote, rows.schema.names))})".replace("%", "%%")
        with self.connection, self.connection.cursor() as cursor:
            if replace and self._types(relation) == {each.name: _name_of(each.type) for each in rows.schema}:
                self.truncate(relation)  # a drop would take the views on it too
            elif replace:
                cursor.execute(f"drop table if exists {relation} cascade")
            cursor.execute(f"create table if not exists {relation} ({columns})")
            for batch in rows.to_batches(_BATCH_ROWS) if isinstance(rows, pa.Table) else rows:
                values = zip(*(column.to_pylist() for column in batch.columns), strict=True)
                execute_values(cursor, f"{insert} values %s", values, page_size=1000)
            cursor.execute(f"analyze {relation}")

    def truncate(self, relation: str) -> None:
        self._execute(f"truncate {relation}")

    def register(self, name: str, rows: pa.Table) -> None:
        self.write(f"pg_temp.{name}", rows, replace=True)

    def hold(self, name: str, select: str) -> None:
        self._execute(f"drop table if exists pg_temp.{name}; create temporary table {name} as {select}")

    @contextmanager
    def transaction(self, *relations: str) -> Iterator[None]:
        with self.connection:
            self._execute(f"lock table {', '.join(sorted(relations))} in exclusive mode")
            yield

    def extend(self, relation: str, source: str, columns: Sequence[str]) -> None:
        present, given = self._types(relation), self._types(source)
        for name in missing_columns(relation, columns, present, given, _WIDTHS):
            self._execute(f"alter table {relation} add column {quote(name)} {given[name]}")
        listed = ", ".join(map(quote, columns))
        self._execute(f"insert into {relation} ({listed}) select {listed} from {source}; analyze {relation}")

    def _types(self, relation: str) -> dict[str, str]:
        listed = """select attname, format_type(atttypid, null) from pg_attribute
            where attrelid = to_regclass(%s) and attnum > 0 and not attisdropped"""
        return dict(self._execute(listed, [relation]).fetchall())

    def _execute(self, sql: str, parameters: Sequence[Any] | None = None) -> Any:
        cursor = self.connection.cursor()
        cursor.execute(sql, parameters)
        return cursor


def _name_of(kind: pa.DataType) -> str:
    return "numeric" if pa.types.is_decimal(kind) else _NAMES.get(kind, "text")


@contextmanager
def connect(credentials: Any, read_only: bool) -> Iterator[Warehouse]:
    from dbt.adapters.contracts.connection import Connection
    from dbt.adapters.exceptions import FailedToConnectError
    from dbt.adapters.postgres import PostgresConnectionManager

    try:
        connection = PostgresConnectionManager.open(Connection("postgres", "uplift", credentials)).handle
    except FailedToConnectError as error:
        raise UpliftError(f"PostgreSQL cannot be reached. Check the profile with `dbt debug`.\n{error}") from None
    connection.autocommit = False  # whatever the profile says: rows are streamed and added within transactions
    as_float = psycopg2.extensions.new_type((_NUMERIC,), "uplift_float", lambda text, _: text and float(text))
    psycopg2.extensions.register_type(as_float, connection)
    with closing(connection):
        with connection, connection.cursor() as cursor:
            cursor.execute("set jit = off; set enable_nestloop = off; set cursor_tuple_fraction = 1")
        try:
            yield Postgres(connection)
        except psycopg2.Error as error:
            raise UpliftError(f"PostgreSQL answered: {error}") from None
