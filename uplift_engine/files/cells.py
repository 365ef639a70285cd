"""A file's header and the rows below it. Cells of CSV and xlsx stay text, so that ids keep their zeros."""

import csv
import string
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from unicodedata import normalize

import duckdb
import pyarrow as pa

from uplift_engine.errors import UpliftError
from uplift_engine.sql import text

Rows = duckdb.DuckDBPyRelation
Cells = tuple[list[str], Rows]

_TOP_ROWS = 20  # the header is one of them
_SEPARATORS = ",;\t|"


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() in (".parquet", ".pq")


def name_key(name: str) -> str:
    return normalize("NFC", name).strip().lower()


@contextmanager
def open_cells(connection: duckdb.DuckDBPyConnection, path: Path, wanted: Collection[str]) -> Iterator[Cells]:
    """The header, which is the first row with the most of the wanted names, and the rows below it."""
    if is_parquet(path):
        rows = connection.sql(f"from read_parquet({_literal(path)}, hive_partitioning = false)")
        yield rows.columns, rows
    elif path.suffix.lower() == ".xlsx":
        yield _sheet(connection, path, wanted)
    else:
        with TemporaryDirectory() as folder:
            yield _csv(connection, path, wanted, Path(folder) / "rows.csv")


def _literal(path: Path) -> str:
    return text("".join(f"[{letter}]" if letter in "*?[" else letter for letter in str(path.absolute())))


def _fit(row: list[str], wanted: Collection[str]) -> tuple[int, int]:
    found = len(set(map(name_key, wanted)) & set(map(name_key, row)))
    return found, 0 if found else len(row)


def _sheet(connection: duckdb.DuckDBPyConnection, path: Path, wanted: Collection[str]) -> Cells:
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


def _csv(connection: duckdb.DuckDBPyConnection, path: Path, wanted: Collection[str], copy: Path) -> Cells:
    """DuckDB reads a copy, as it takes mixed line ends and lines of spaces only in modes that let bad rows pass."""
    stream = pa.input_stream(path.absolute(), compression="gzip" if path.suffix.lower() == ".gz" else "detect")
    with TextIOWrapper(stream, encoding="utf-8-sig") as source, copy.open("w", encoding="utf-8") as target:
        if not (top := list(islice(source, _TOP_ROWS))):
            raise UpliftError(f"{path} is empty.")
        # A sniffer would go by counts, and split `arm;Sales, net` at the comma. The wanted names leave no doubt.
        header, separator, above = max(_records(top), key=lambda record: _fit(record[0], wanted))
        # Titles and empty rows become bare lines, so that an error gives the line's number in the file.
        lines, blanks = chain("\n" * above, top[above:], source), f"{string.whitespace}\xa0{separator}"
        target.writelines(line if line.strip(blanks) else "\n" for line in lines)
    columns = {f"column{position}": "varchar" for position in range(len(header))}
    dialect = f"""delim = {text(separator)}, quote = '"', escape = '"', skip = {above + 1}"""
    options = f"columns = {columns}, auto_detect = false, header = false, hive_partitioning = false"
    return header, connection.sql(f"from read_csv({_literal(copy)}, {dialect}, {options})")


def _records(lines: list[str]) -> Iterator[tuple[list[str], str, int]]:
    """Each row's cells under each separator, and the number of lines above it."""
    for separator in _SEPARATORS:
        reader, above = csv.reader(lines, delimiter=separator, skipinitialspace=True), 0
        for row in reader:
            yield row or [""], separator, above
            above = reader.line_num
