"""Loads the columns that an analysis needs from a file with one row per unit."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import duckdb

from uplift_engine.errors import UpliftError
from uplift_engine.tables import require_columns
from uplift_engine.warehouse.file_cells import Rows, is_parquet, name_key, open_cells
from uplift_engine.warehouse.sql import quote

Role = Literal["id", "name", "category", "number", "feature"]

SCHEMA = "uplift_files"
ROW_NUMBER = "uplift_row"  # the unit's id where the file has none
SPLIT_KEY = "uplift_split_key"  # the same for a row wherever in the file it stands

_MISSING = "('', 'na', 'n/a', '#n/a', 'nan', 'null')"
_TRUTH = "case lower({0}) when 'true' then 1 when 'yes' then 1 when 'false' then 0 when 'no' then 0 end"
_AMOUNT = r"[-+−($€£¥₹]*[\d.,'' \xa0]*\d[ \xa0]?([-%)$€£¥₹]|USD|EUR|GBP)?"  # noqa: RUF001
_DATE = r"\d{1,4}[-/]\d{1,2}[-/]\d{1,4}([ T]\d.*)?"
_NUMERAL = f"'{_AMOUNT}|{_DATE}'"
_NUMBERS_PER_WORD = 10  # a column with more distinct numbers than this for each distinct word is one of numbers


def load_file(
    connection: duckdb.DuckDBPyConnection, path: Path, table: str, roles: Mapping[str, Role], decimal_comma: bool
) -> None:
    """Replaces the table, or leaves it as it was."""
    try:
        with open_cells(connection, path, roles) as (header, cells):
            rows = _named(cells, header, roles)
            if not is_parquet(path):
                rows = rows.filter(" or ".join(f"trim({quote(name)}) <> ''" for name in roles))
            rows = _typed(rows, roles, decimal_comma)
            if "id" not in roles.values():
                rows = rows.select(f"row_number() over () as {ROW_NUMBER}, *")
                rows = rows.select(f"*, row_number() over (order by {', '.join(map(quote, roles))}) as {SPLIT_KEY}")
            connection.execute(f"create schema if not exists {SCHEMA}")
            rows.query("file_rows", f"create or replace table {SCHEMA}.{quote(table)} as from file_rows")
            connection.execute("drop view if exists file_rows")  # DuckDB 1.5 stores it
    except (duckdb.InvalidInputException, duckdb.ConversionException, UnicodeError) as error:
        cause = "\n".join(line[:200] for line in str(error).split("\n\n")[0].splitlines()[:3])
        mend = "Save it as CSV in UTF-8, with as many fields in every row as in the header"
        raise UpliftError(f"{path} cannot be read as a table. {mend}.\n{cause}") from None


def _named(rows: Rows, header: list[str], roles: Mapping[str, Role]) -> Rows:
    """The wanted columns, whatever the case and outer spaces of their names in the file."""
    keys = [name_key(name) for name in header]
    require_columns(header, [name for name in roles if name_key(name) not in keys])
    if repeated := [name for name in roles if keys.count(name_key(name)) > 1]:
        raise UpliftError(f"The file has more than one column named {repeated[0]!r}. Rename one.")
    return rows.select(
        ", ".join(f"{quote(rows.columns[keys.index(name_key(name))])} as {quote(name)}" for name in roles)
    )


def _typed(rows: Rows, roles: Mapping[str, Role], decimal_comma: bool) -> Rows:
    """Gives each text column its type. Numbers with a few strays are an error, not a category."""
    values, candidates = {name: quote(name) for name in roles}, {}
    for (name, role), kind in zip(roles.items(), rows.types, strict=True):
        if str(kind) != "VARCHAR" and role != "category":
            continue
        value = values[name] = f"nullif(trim(replace({quote(name)}::varchar, chr(160), ' ')), '')"
        if role == "name":
            value = f"nfc_normalize({value})"  # an accented letter has two encodings, which look the same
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
        elif (
            not is_feature
            or 2 * numerals > present
            or (parsed and _has_few_words(rows, candidates[name], numbers[name]))
        ):
            mends = ["Give a number of days in place of a date" if re.fullmatch(_DATE, stray) else "Mend the file"]
            mends += ["pass --decimal-comma"] if "," in stray and not decimal_comma else []
            mends += [f"pass --categories {name}"] if is_feature else []
            problems.append(f"The column {name!r} should hold numbers, but has {stray!r}. {', or '.join(mends)}.")
    if problems:
        raise UpliftError("\n".join(problems))
    return rows.select(", ".join(f"{value} as {quote(name)}" for name, value in values.items()))


def _has_few_words(rows: Rows, value: str, number: str) -> bool:
    """As where `unknown` stands for most of the numbers."""
    counts = f"count(distinct {number}), count(distinct {value}) filter ({number} is null)"
    [(numbers, words)] = rows.aggregate(counts).fetchall()
    return numbers > _NUMBERS_PER_WORD * words


def _number(value: str, decimal_comma: bool) -> str:
    digits = f"translate({value}, ',.', '.,')" if decimal_comma else value
    return f"coalesce(try_cast({digits} as double), {_TRUTH.format(value)})"
