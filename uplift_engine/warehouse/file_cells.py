"""A file's header and the rows below it. Cells of CSV and xlsx stay text, so that ids keep their zeros."""

import csv
import string
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from io import TextIOWrapper
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import duckdb
import pyarrow as pa

from uplift_engine.errors import UpliftError
from uplift_engine.warehouse.sql import text

Rows = duckdb.DuckDBPyRelation

_TOP_ROWS = 20  # the header is one of them
_SEPARATORS = ",;\t|"


class _Header(NamedTuple):
    names: list[str]
    separator: str
    lines_above: int


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() in (".parquet", ".pq")


def name_key(name: str) -> str:
    return name.strip().lower()


def read_cells(
    connection: duckdb.DuckDBPyConnection, path: Path, wanted: Collection[str], store: Callable[[list[str], Rows], None]
) -> None:
    """Hands `store` the header, which is the first row with the most of the wanted names, and the rows below it."""
    if is_parquet(path):
        rows = connection.sql(f"from read_parquet({_literal(path)}, hive_partitioning = false)")
        return store(rows.columns, rows)
    if path.suffix.lower() == ".xlsx":
        return store(*_sheet(connection, path, wanted))
    header = _csv_header(path, wanted)
    if not header.lines_above and path.suffix != ".gz":  # DuckDB 1.5 reads a gzip that is cut short without a word
        with suppress(duckdb.InvalidInputException):
            return store(header.names, _csv_rows(connection, path, header))
    # DuckDB takes mixed line ends and lines of spaces only in modes that also let rows of the wrong length pass.
    with _tidied(path, header) as copy:
        return store(header.names, _csv_rows(connection, copy, header))


def _literal(path: Path) -> str:
    return text("".join(f"[{letter}]" if letter in "*?[" else letter for letter in str(path.absolute())))


def _text(path: Path) -> TextIOWrapper:
    return TextIOWrapper(pa.input_stream(path.absolute()), encoding="utf-8-sig")


def _fit(row: list[str], wanted: Collection[str]) -> tuple[int, int]:
    found = len(set(map(name_key, wanted)) & set(map(name_key, row)))
    return found, 0 if found else len(row)


def _sheet(connection: duckdb.DuckDBPyConnection, path: Path, wanted: Collection[str]) -> tuple[list[str], Rows]:
    import pandas as pd
    from python_calamine import CalamineError

    try:
        cells = pd.read_excel(path, engine="calamine", header=None, dtype=str, keep_default_na=False).fillna("")
    except CalamineError as error:
        raise UpliftError(f"{path} cannot be read as a workbook. Save it again as xlsx or CSV.\n{error}") from None
    if cells.empty:
        raise UpliftError(f"The first sheet of {path} is empty. Move the table there.")
    top = cells[:_TOP_ROWS].to_numpy().tolist()
    header = max(top, key=lambda row: _fit(row, wanted))
    return header, connection.from_df(cells[top.index(header) + 1 :].astype("string"))


def _csv_header(path: Path, wanted: Collection[str]) -> _Header:
    with _text(path) as file:
        top = list(islice(file, _TOP_ROWS))
    if not top:
        raise UpliftError(f"{path} is empty.")
    candidates = []
    for separator in _SEPARATORS:
        reader, lines_above = csv.reader(top, delimiter=separator, skipinitialspace=True), 0
        for row in reader:
            candidates.append(_Header(row or [""], separator, lines_above))
            lines_above = reader.line_num
    return max(candidates, key=lambda header: _fit(header.names, wanted))


def _csv_rows(connection: duckdb.DuckDBPyConnection, path: Path, header: _Header) -> Rows:
    """The dialect is stated, since a guess from the first rows takes apostrophes for quotes and misses late quotes."""
    columns = {f"column{position}": "varchar" for position in range(len(header.names))}
    dialect = f"""delim = {text(header.separator)}, quote = '"', escape = '"', skip = {header.lines_above + 1}"""
    options = f"columns = {columns}, auto_detect = false, header = false, hive_partitioning = false"
    return connection.sql(f"from read_csv({_literal(path)}, {dialect}, {options})")


@contextmanager
def _tidied(path: Path, header: _Header) -> Iterator[Path]:
    """A copy with one kind of line end. Titles and empty rows become bare lines, so that lines keep their numbers."""
    blanks = f"{string.whitespace}\xa0{header.separator}"
    with TemporaryDirectory() as folder:
        copy = Path(folder) / "rows.csv"
        with _text(path) as source, copy.open("w", encoding="utf-8") as target:
            target.writelines("\n" for _ in islice(source, header.lines_above))
            target.writelines(line if line.strip(blanks) else "\n" for line in source)
        yield copy
