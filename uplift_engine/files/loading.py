"""Loads the columns that an analysis needs from a file with one row per unit."""

import csv
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import duckdb

from uplift_engine.conventions import most_copied_rows
from uplift_engine.errors import UpliftError
from uplift_engine.files.cells import Rows, is_parquet, name_key, open_cells, read_header
from uplift_engine.files.notation import Notation
from uplift_engine.files.repeats import require_one_row_per_unit
from uplift_engine.files.spellings import with_one_spelling
from uplift_engine.files.types import Role, typed
from uplift_engine.sql import quote
from uplift_engine.tables import require_columns

SCHEMA = "uplift_files"
ROW_NUMBER = "uplift_row"  # the unit's id where the file has none
SPLIT_KEY = "uplift_split_key"  # the same for a row wherever in the file it stands


class Audience(NamedTuple):
    path: Path
    columns: tuple[str, ...]  # that decisions read
    unread: tuple[str, ...]  # that only the experiment's file needs


class Files(NamedTuple):
    path: Path
    roles: Mapping[str, Role]
    notation: Notation
    audience: Audience | None = None
    arm_and_outcome: tuple[str, str] | None = None  # given where no id or cluster shows which rows are one unit's
    is_lasting: bool = True  # so that a large file can be read where it lies


def audience_table(experiment: str) -> str:
    return f"{experiment}__audience"


def other_columns(path: Path, named: Collection[str]) -> list[str]:
    with _reading(path):
        header = read_header(path, named)
    require_columns(header, [name for name in named if name_key(name) not in map(name_key, header)])
    taken = {"", *map(name_key, named)}
    return [name.strip() for name in header if name_key(name) not in taken]


def most_columns(connection: duckdb.DuckDBPyConnection) -> int:
    """Of the files that are loaded already."""
    widest = "select coalesce(max(column_index), 0) from duckdb_columns() where schema_name = ?"
    return connection.execute(widest, [SCHEMA]).fetchall()[0][0]


def load_files(connection: duckdb.DuckDBPyConnection, files: Files, experiment: str) -> None:
    """Replaces the experiment's source and its audience's, or leaves both as they were."""
    connection.begin()
    try:
        roles = _load(connection, files, experiment)
        if files.audience:
            _load_audience(connection, files._replace(roles=roles), files.audience, experiment)
    except UpliftError:
        connection.rollback()
        raise
    connection.commit()


def _load_audience(connection: duckdb.DuckDBPyConnection, files: Files, audience: Audience, experiment: str) -> None:
    loaded = connection.sql(f"from {SCHEMA}.{quote(experiment)}")
    types = dict(zip(loaded.columns, map(str, loaded.types), strict=True))
    # A column is read as it was in the experiment, even if the audience's own values suggest another type.
    roles: dict[str, Role] = {name: role for name, role in files.roles.items() if role == "id"}
    for name in audience.columns:
        roles[name] = "category" if types[name] == "VARCHAR" else "date" if files.roles[name] == "date" else "number"
    if not roles:
        raise UpliftError("--audience needs a column that names or describes its units. Pass --unit or --features.")
    blanks = [f"null::{types[name]} as {quote(name)}" for name in dict.fromkeys(audience.unread)]
    try:
        _load(
            connection,
            Files(audience.path, roles, files.notation, is_lasting=files.is_lasting),
            audience_table(experiment),
            loaded,
            *blanks,
        )
    except UpliftError as error:
        raise UpliftError(f"In the audience, {audience.path}: {error}") from None


def _load(
    connection: duckdb.DuckDBPyConnection, files: Files, table: str, experiment: Rows | None = None, *blanks: str
) -> dict[str, Role]:
    """Stores one file, and returns its roles with the dates found."""
    path, roles = files.path, files.roles
    with _reading(path), open_cells(connection, path, roles) as (header, cells):
        sources = _sources(cells, header, roles)
        if not is_parquet(path):
            cells = cells.filter(" or ".join(f"trim({source}) <> ''" for source in sources.values()))
        rows = cells.select(", ".join(f"{source} as {quote(name)}" for name, source in sources.items()))
        in_place = (
            files.is_lasting
            and is_parquet(path)
            and "id" in roles.values()
            and len(rows) > most_copied_rows(len(roles))
        )
        rows, found = typed(rows, roles, files.notation, in_place)
        rows = with_one_spelling(rows, [name for name in found if found[name] == "category"], experiment)
        if files.arm_and_outcome:
            arm, outcome = (sources[name] for name in files.arm_and_outcome)
            require_one_row_per_unit(cells, header, list(sources.values()), arm, outcome)
        rows = rows.select(", ".join(["*", *blanks]))
        if "id" not in roles.values():
            rows = rows.select(f"row_number() over () as {ROW_NUMBER}, *")
            rows = rows.select(f"*, row_number() over (order by {', '.join(map(quote, roles))}) as {SPLIT_KEY}")
        _store(connection, rows, table, in_place)
    return found


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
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


def _sources(cells: Rows, header: list[str], roles: Mapping[str, Role]) -> dict[str, str]:
    """The SQL for each wanted column, whatever the case and outer spaces of its name in the file."""
    keys = [name_key(name) for name in header]
    require_columns(header, [name for name in roles if name_key(name) not in keys])
    if repeated := [name for name in roles if keys.count(name_key(name)) > 1]:
        raise UpliftError(f"The file has more than one column named {repeated[0]!r}. Rename one.")
    columns = cells.columns
    return {name: quote(columns[keys.index(name_key(name))]) for name in roles}
