"""A file's header and the rows below it. Cells of CSV and xlsx stay text, so that ids keep their zeros."""

import csv
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unicodedata import normalize

import chardet
import duckdb
import pyarrow as pa

from uplift_engine.errors import UpliftError
from uplift_engine.sql import text

Rows = duckdb.DuckDBPyRelation
Cells = tuple[list[str], Rows]

_TOP_ROWS = 20  # the header is one of them
_SEPARATORS = ",;\t|"
_BLANKS = " \t\xa0"
_UTF_8 = ("ascii", "utf-8", "utf-8-sig")
_ENCODINGS = (*_UTF_8, "utf-16", "utf-16-le", "cp1252")  # given more, chardet takes España for Polish
_SAMPLE_BYTES = 2**26
_PLAIN_ENDINGS = (".csv", ".CSV", ".tsv", ".txt", ".gz")


class _Layout(NamedTuple):
    header: list[str]
    separator: str
    above: int  # lines above the header
    encoding: str


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() in (".parquet", ".pq")


def name_key(name: str) -> str:
    return normalize("NFC", name).strip().lower()


def read_header(path: Path, wanted: Collection[str]) -> list[str]:
    if is_parquet(path) or _is_workbook(path):
        with duckdb.connect() as connection, open_cells(connection, path, wanted) as (header, _):
            return header
    return _layout(path, wanted).header


@contextmanager
def open_cells(connection: duckdb.DuckDBPyConnection, path: Path, wanted: Collection[str]) -> Iterator[Cells]:
    """The header, which is the first row with the most of the wanted names, and the rows below it."""
    if is_parquet(path):
        rows = connection.sql(f"from read_parquet({_literal(path)}, hive_partitioning = false)")
        yield rows.columns, rows
    elif _is_workbook(path):
        yield _sheet(connection, path, wanted)
    else:
        layout = _layout(path, wanted)
        with TemporaryDirectory() as folder:
            source = path if _is_plain(path, layout) else _plain_copy(path, layout, Path(folder) / "rows.csv")
            yield layout.header, _csv(connection, source, layout)


def _is_workbook(path: Path) -> bool:
    return path.suffix.lower() == ".xlsx"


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


def _bytes(path: Path) -> pa.NativeFile:
    return pa.input_stream(path.absolute(), compression="gzip" if path.suffix.lower() == ".gz" else "detect")


def _layout(path: Path, wanted: Collection[str]) -> _Layout:
    with _bytes(path) as stream:
        found = chardet.detect(
            stream.read(_SAMPLE_BYTES + 1), max_bytes=_SAMPLE_BYTES, include_encodings=_ENCODINGS, compat_names=False
        )
    with TextIOWrapper(_bytes(path), found["encoding"]) as source:
        if not (top := list(islice(source, _TOP_ROWS))):
            raise UpliftError(f"{path} is empty.")
    # A sniffer would go by counts, and split `arm;Sales, net` at the comma. The wanted names leave no doubt.
    return _Layout(*max(_records(top), key=lambda record: _fit(record[0], wanted)), source.encoding)


def _is_plain(path: Path, layout: _Layout) -> bool:
    """DuckDB takes mixed line ends and lines of blanks only in modes that let bad rows pass, and few encodings."""
    if layout.above or layout.encoding not in _UTF_8 or path.suffix not in _PLAIN_ENDINGS:
        return False
    blank_line = re.compile(f"\n[{_BLANKS}\xc2{layout.separator}]+(\n|$)")
    with TextIOWrapper(_bytes(path), "latin-1") as source:  # a letter for each byte
        while lines := source.read(2**20) + source.readline():
            if blank_line.search(f"\n{lines}"):
                return False
        return source.newlines in ("\n", "\r\n")


def _plain_copy(path: Path, layout: _Layout, copy: Path) -> Path:
    """Titles and empty rows become bare lines, so that an error gives the line's number in the file."""
    with TextIOWrapper(_bytes(path), layout.encoding) as source, copy.open("w", encoding="utf-8") as target:
        lines = chain("\n" * layout.above, islice(source, layout.above, None))
        target.writelines(line if line.strip(f"\n{_BLANKS}{layout.separator}") else "\n" for line in lines)
    return copy


def _csv(connection: duckdb.DuckDBPyConnection, path: Path, layout: _Layout) -> Rows:
    columns = {f"column{position}": "varchar" for position in range(len(layout.header))}
    dialect = f"""delim = {text(layout.separator)}, quote = '"', escape = '"', skip = {layout.above + 1}"""
    options = f"columns = {columns}, auto_detect = false, header = false, hive_partitioning = false"
    return connection.sql(f"from read_csv({_literal(path)}, {dialect}, {options})")


def _records(lines: list[str]) -> Iterator[tuple[list[str], str, int]]:
    """Each row's cells under each separator, and the number of lines above it."""
    for separator in _SEPARATORS:
        reader, above = csv.reader(lines, delimiter=separator, skipinitialspace=True), 0
        for row in reader:
            yield row or [""], separator, above
            above = reader.line_num
