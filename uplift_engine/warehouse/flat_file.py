"""Loads the columns that an analysis needs from a file with one row per unit."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import duckdb

from uplift_engine.errors import UpliftError
from uplift_engine.tables import require_columns
from uplift_engine.warehouse.sql import quote, text

Role = Literal["id", "name", "category", "number", "feature"]

SCHEMA = "uplift_files"
ROW_NUMBER = "uplift_row"  # the unit's id where the file has none
SPLIT_KEY = "uplift_split_key"  # the same for a row wherever in the file it stands

_MISSING = "('', 'na', 'n/a', '#n/a', 'nan', 'null')"
_TRUTHS = "case lower({0}) when 'true' then 1 when 'yes' then 1 when 'false' then 0 when 'no' then 0 end"


def load_file(
    connection: duckdb.DuckDBPyConnection, path: Path, table: str, roles: Mapping[str, Role], decimal_comma: bool
) -> None:
    """Replaces the table, or leaves it as it was. Column names are matched whatever their case and outer spaces."""
    try:
        rows = _read(connection, path)
        found = {name.strip().lower(): name for name in rows.columns}
        require_columns(rows.columns, [found.get(name.strip().lower(), name) for name in roles])
        types = dict(zip(rows.columns, map(str, rows.types), strict=True))
        columns = {name: quote(found[name.strip().lower()]) for name in roles}
        texts = {name: role for name, role in roles.items() if types[found[name.strip().lower()]] == "VARCHAR"}
        if len(texts) == len(roles):  # a spreadsheet's empty rows
            rows = rows.filter(
                " or ".join(
                    f"trim({column}) <> ''" for column in map(quote, rows.columns) if column in columns.values()
                )
            )
        columns |= _typed(rows, {name: (columns[name], role) for name, role in texts.items()}, decimal_comma)
        rows = rows.select(", ".join(f"{value} as {quote(name)}" for name, value in columns.items()))
        if "id" not in roles.values():
            order = ", ".join(map(quote, roles))
            rows = rows.select(f"row_number() over () as {ROW_NUMBER}, *")
            rows = rows.select(f"*, row_number() over (order by {order}) as {SPLIT_KEY}")
        connection.execute(f"create schema if not exists {SCHEMA}")
        rows.query("file_rows", f"create or replace table {SCHEMA}.{quote(table)} as from file_rows")
    except (duckdb.InvalidInputException, duckdb.ConversionException, duckdb.IOException) as error:
        cause = str(error).split("\n\n")[0].split("The search space")[0].strip()
        raise UpliftError(
            f"{path} cannot be read as a table. Save it as CSV in UTF-8, or as Parquet.\n{cause}"
        ) from None


def _read(connection: duckdb.DuckDBPyConnection, path: Path) -> duckdb.DuckDBPyRelation:
    if path.suffix.lower() == ".xlsx":
        import pandas as pd

        return connection.from_df(pd.read_excel(path, engine="calamine", dtype=str, keep_default_na=False))
    literal = "".join(f"[{letter}]" if letter in "*?[" else letter for letter in str(path))
    if path.suffix.lower() in (".parquet", ".pq"):
        return connection.sql(f"from read_parquet({text(literal)}, hive_partitioning = false)")
    # Read as text, so that ids keep their zeros and a type is judged on all rows.
    return connection.sql(
        f"from read_csv({text(literal)}, header = true, all_varchar = true, hive_partitioning = false)"
    )


def _typed(
    rows: duckdb.DuckDBPyRelation, columns: Mapping[str, tuple[str, Role]], decimal_comma: bool
) -> dict[str, str]:
    """The SQL that gives each text column its type. Numbers with a few strays are an error, not a category."""
    typed, candidates = {}, {}
    for name, (column, role) in columns.items():
        value = f"nullif(trim({column}), '')"
        if role in ("id", "name"):
            typed[name] = rf"regexp_replace({value}, '^(-?\d+)\.0+$', '\1')"
            continue
        typed[name] = value
        if role != "category":
            candidates[name] = f"case when lower({value}) not in {_MISSING} then {value} end"

    numbers = {name: _number(value, decimal_comma) for name, value in candidates.items()}
    tallies = ", ".join(
        f"(count({value}), count({numbers[name]}), min({value}) filter ({numbers[name]} is null), "
        rf"count(*) filter (regexp_full_match({value}, '[-+($€£]*[\d.,'' ]*\d ?[%)$€£]?')), "
        f"count({_TRUTHS.format(value)}))"
        for name, value in candidates.items()
    )
    problems = []
    for name, tally in zip(candidates, rows.aggregate(tallies).fetchall()[0] if tallies else (), strict=True):
        present, parsed, stray, numerals, truths = tally
        is_feature = columns[name][1] == "feature"
        if parsed == present:
            typed[name] = numbers[name]
        elif not is_feature or 2 * max(parsed - truths, numerals) > present:
            mends = ["Mend the file"] + (["pass --decimal-comma"] if "," in stray and not decimal_comma else [])
            mends += [f"pass --categories {name}"] if is_feature else []
            problems.append(f"The column {name!r} should hold numbers, but has {stray!r}. {', or '.join(mends)}.")
    if problems:
        raise UpliftError("\n".join(problems))
    return typed


def _number(value: str, decimal_comma: bool) -> str:
    digits = f"translate({value}, ',.', '.,')" if decimal_comma else value
    return f"coalesce(try_cast({digits} as double), {_TRUTHS.format(value)})"
