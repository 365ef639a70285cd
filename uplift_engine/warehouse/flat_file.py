"""Loads the columns that an analysis needs from a file with one row per unit."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import duckdb

from uplift_engine.errors import UpliftError
from uplift_engine.tables import require_columns
from uplift_engine.warehouse.sql import quote, text

Role = Literal["id", "name", "category", "number", "feature"]
Rows = duckdb.DuckDBPyRelation

SCHEMA = "uplift_files"
ROW_NUMBER = "uplift_row"  # the unit's id where the file has none
SPLIT_KEY = "uplift_split_key"  # the same for a row wherever in the file it stands

_TITLE_ROWS = 20
_MISSING = "('', 'na', 'n/a', '#n/a', 'nan', 'null')"
_TRUTH = "case lower({0}) when 'true' then 1 when 'yes' then 1 when 'false' then 0 when 'no' then 0 end"
_NUMERAL = r"'[-+−($€£]*[\d.,'' \xa0]*\d[ \xa0]?[-%)$€£]?'"  # noqa: RUF001


def load_file(
    connection: duckdb.DuckDBPyConnection, path: Path, table: str, roles: Mapping[str, Role], decimal_comma: bool
) -> None:
    """Replaces the table, or leaves it as it was."""
    try:
        if path.suffix.lower() in (".parquet", ".pq"):
            rows = connection.sql(f"from read_parquet({_literal_path(path)}, hive_partitioning = false)")
            rows = _named(rows, rows.columns, roles)
        else:
            rows = _below_header(_cells(connection, path), roles)
        rows = _typed(rows, roles, decimal_comma)
        if "id" not in roles.values():
            rows = rows.select(f"row_number() over () as {ROW_NUMBER}, *")
            rows = rows.select(f"*, row_number() over (order by {', '.join(map(quote, roles))}) as {SPLIT_KEY}")
        connection.execute(f"create schema if not exists {SCHEMA}")
        rows.query("file_rows", f"create or replace table {SCHEMA}.{quote(table)} as from file_rows")
    except (duckdb.InvalidInputException, duckdb.ConversionException) as error:
        cause = "\n".join(str(error).split("\n\n")[0].splitlines()[:3])
        mend = "Save it as CSV in UTF-8, with as many fields in every row as in the header"
        raise UpliftError(f"{path} cannot be read as a table. {mend}.\n{cause}") from None


def _literal_path(path: Path) -> str:
    return text("".join(f"[{letter}]" if letter in "*?[" else letter for letter in str(path)))


def _cells(connection: duckdb.DuckDBPyConnection, path: Path) -> Rows:
    """Every cell as text, so that ids keep their zeros and a column's type is judged on all its rows."""
    if path.suffix.lower() == ".xlsx":
        import pandas as pd

        return connection.from_df(pd.read_excel(path, engine="calamine", header=None, dtype=str, keep_default_na=False))
    options = "header = false, all_varchar = true, hive_partitioning = false, comment = ''"
    return connection.sql(f"from read_csv({_literal_path(path)}, {options})")


def _below_header(cells: Rows, roles: Mapping[str, Role]) -> Rows:
    """The header is the first row that has the most of the wanted names. Titles above it and empty rows are dropped."""
    top = [[cell or "" for cell in row] for row in cells.limit(_TITLE_ROWS).fetchall()] or [[]]
    header = max(top, key=lambda row: len({_key(name) for name in roles} & set(map(_key, row))))
    rows = _named(cells.limit(2**61, offset=top.index(header) + 1), header, roles)
    return rows.filter(" or ".join(f"trim({quote(name)}) <> ''" for name in roles))


def _key(name: str) -> str:
    return name.strip().lower()


def _named(rows: Rows, header: list[str], roles: Mapping[str, Role]) -> Rows:
    """The wanted columns, whatever the case and outer spaces of their names in the file."""
    keys = [_key(name) for name in header]
    require_columns(header, [name for name in roles if _key(name) not in keys])
    if repeated := [name for name in roles if keys.count(_key(name)) > 1]:
        raise UpliftError(f"The file has more than one column named {repeated[0]!r}. Rename one.")
    return rows.select(", ".join(f"{quote(rows.columns[keys.index(_key(name))])} as {quote(name)}" for name in roles))


def _typed(rows: Rows, roles: Mapping[str, Role], decimal_comma: bool) -> Rows:
    """Gives each text column its type. Numbers with a few strays are an error, not a category."""
    values, candidates = {name: quote(name) for name in roles}, {}
    for (name, role), kind in zip(roles.items(), rows.types, strict=True):
        if str(kind) != "VARCHAR" and role != "category":
            continue
        value = values[name] = f"nullif(trim(replace({quote(name)}::varchar, chr(160), ' ')), '')"
        if role in ("id", "name"):
            values[name] = rf"regexp_replace({value}, '^(-?\d+)\.0+$', '\1')"
        elif role != "category":
            candidates[name] = f"case when lower({value}) not in {_MISSING} then {value} end"

    numbers = {name: _number(value, decimal_comma) for name, value in candidates.items()}
    tallies = ", ".join(
        f"(count({value}), count({numbers[name]}), min({value}) filter ({numbers[name]} is null), "
        f"count(*) filter (regexp_full_match({value}, {_NUMERAL})))"
        for name, value in candidates.items()
    )
    problems = []
    for name, tally in zip(candidates, rows.aggregate(tallies).fetchall()[0] if tallies else (), strict=True):
        present, parsed, stray, numerals = tally
        is_feature = roles[name] == "feature"
        if parsed == present:
            values[name] = numbers[name]
        elif not is_feature or 2 * numerals > present:
            mends = ["Mend the file"] + (["pass --decimal-comma"] if "," in stray and not decimal_comma else [])
            mends += [f"pass --categories {name}"] if is_feature else []
            problems.append(f"The column {name!r} should hold numbers, but has {stray!r}. {', or '.join(mends)}.")
    if problems:
        raise UpliftError("\n".join(problems))
    return rows.select(", ".join(f"{value} as {quote(name)}" for name, value in values.items()))


def _number(value: str, decimal_comma: bool) -> str:
    digits = f"translate({value}, ',.', '.,')" if decimal_comma else value
    return f"coalesce(try_cast({digits} as double), {_TRUTH.format(value)})"
