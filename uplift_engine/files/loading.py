"""Loads the columns that an analysis needs from a file with one row per unit."""

import csv
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import duckdb

from uplift_engine.errors import UpliftError
from uplift_engine.files.cells import Rows, is_parquet, name_key, open_cells
from uplift_engine.files.types import Role, typed
from uplift_engine.sql import quote
from uplift_engine.tables import require_columns

SCHEMA = "uplift_files"
ROW_NUMBER = "uplift_row"  # the unit's id where the file has none
SPLIT_KEY = "uplift_split_key"  # the same for a row wherever in the file it stands
LARGEST_COPIED = 400_000  # rows; a larger Parquet file with ids is read in place


class Audience(NamedTuple):
    path: Path
    columns: tuple[str, ...]  # that decisions read
    unread: tuple[str, ...]  # that only the experiment's file needs


class Files(NamedTuple):
    path: Path
    roles: Mapping[str, Role]
    decimal_comma: bool
    audience: Audience | None = None


def audience_table(experiment: str) -> str:
    return f"{experiment}__audience"


def load_files(connection: duckdb.DuckDBPyConnection, files: Files, experiment: str) -> None:
    """Replaces the experiment's source and its audience's, or leaves both as they were."""
    connection.begin()
    try:
        load_file(connection, files.path, experiment, files.roles, files.decimal_comma)
        if files.audience:
            _load_audience(connection, files, files.audience, experiment)
    except UpliftError:
        connection.rollback()
        raise
    connection.commit()


def _load_audience(connection: duckdb.DuckDBPyConnection, files: Files, audience: Audience, experiment: str) -> None:
    loaded = connection.sql(f"from {SCHEMA}.{quote(experiment)}")
    types = dict(zip(loaded.columns, map(str, loaded.types), strict=True))
    # A column is read as it was in the experiment, even if the audience's own values suggest another type.
    roles: dict[str, Role] = {name: role for name, role in files.roles.items() if role == "id"}
    roles |= {name: "category" if types[name] == "VARCHAR" else "number" for name in audience.columns}
    if not roles:
        raise UpliftError("--audience needs a column that names or describes its units. Pass --unit or --features.")
    blanks = [f"null::{types[name]} as {quote(name)}" for name in dict.fromkeys(audience.unread)]
    try:
        load_file(connection, audience.path, audience_table(experiment), roles, files.decimal_comma, *blanks)
    except UpliftError as error:
        raise UpliftError(f"In the audience, {audience.path}: {error}") from None


def load_file(
    connection: duckdb.DuckDBPyConnection,
    path: Path,
    table: str,
    roles: Mapping[str, Role],
    decimal_comma: bool,
    *blanks: str,
) -> None:
    try:
        with open_cells(connection, path, roles) as (header, cells):
            rows = _named(cells, header, roles)
            if not is_parquet(path):
                rows = rows.filter(" or ".join(f"trim({quote(name)}) <> ''" for name in roles))
            in_place = is_parquet(path) and "id" in roles.values() and len(rows) > LARGEST_COPIED
            rows = typed(rows, roles, decimal_comma, in_place).select(", ".join(["*", *blanks]))
            if "id" not in roles.values():
                rows = rows.select(f"row_number() over () as {ROW_NUMBER}, *")
                rows = rows.select(f"*, row_number() over (order by {', '.join(map(quote, roles))}) as {SPLIT_KEY}")
            _store(connection, rows, table, in_place)
    except (duckdb.InvalidInputException, duckdb.ConversionException, UnicodeError, csv.Error) as error:
        cause = "\n".join(line[:200] for line in str(error).split("\n\n")[0].splitlines()[:3])
        mend = "Save it as CSV in UTF-8, with as many fields in every row as in the header"
        others = "Any other kind of file must end in .csv.gz, .parquet or .xlsx"
        raise UpliftError(f"{path} cannot be read as a table. {mend}. {others}.\n{cause}") from None


def _store(connection: duckdb.DuckDBPyConnection, rows: Rows, table: str, in_place: bool) -> None:
    name, other_kind = f"{SCHEMA}.{quote(table)}", "table" if in_place else "view"
    connection.execute(f"create schema if not exists {SCHEMA}")
    earlier = f"from duckdb_{other_kind}s() where schema_name = ? and {other_kind}_name = ?"
    if connection.execute(earlier, [SCHEMA, table]).fetchall():
        connection.execute(f"drop {other_kind} {name}")
    if in_place:
        connection.execute(f"create or replace view {name} as {rows.sql_query()}")
    else:
        rows.query("file_rows", f"create or replace table {name} as from file_rows")
        connection.execute("drop view if exists file_rows")  # DuckDB 1.5 stores it


def _named(rows: Rows, header: list[str], roles: Mapping[str, Role]) -> Rows:
    """The wanted columns, whatever the case and outer spaces of their names in the file."""
    keys = [name_key(name) for name in header]
    require_columns(header, [name for name in roles if name_key(name) not in keys])
    if repeated := [name for name in roles if keys.count(name_key(name)) > 1]:
        raise UpliftError(f"The file has more than one column named {repeated[0]!r}. Rename one.")
    return rows.select(
        ", ".join(f"{quote(rows.columns[keys.index(name_key(name))])} as {quote(name)}" for name in roles)
    )
