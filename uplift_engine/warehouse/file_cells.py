"""A file's header and the rows below it. Cells of CSV and xlsx stay text, so that ids keep their zeros."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from itertools import accumulate, chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import pyarrow as pa

from uplift_engine.errors import UpliftError
from uplift_engine.warehouse.sql import text

Rows = duckdb.DuckDBPyRelation

_TOP_ROWS = 20  # the header is one of them
_BLANKS = " \t\n\xa0,;|"
_QUOTING = """quote = '"', escape = '"', comment = ''"""


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() in (".parquet", ".pq")


def name_key(name: str) -> str:
    return name.strip().lower()


@contextmanager
def open_cells(
    connection: duckdb.DuckDBPyConnection, path: Path, wanted: Collection[str]
) -> Iterator[tuple[list[str], Rows]]:
    """The header, which is the first row with the most of the wanted names, and the rows below it."""
    if is_parquet(path):
        rows = connection.sql(f"from read_parquet({_literal(path)}, hive_partitioning = false)")
        yield rows.columns, rows
    elif path.suffix.lower() == ".xlsx":
        yield _sheet(connection, path, wanted)
    else:
        with TemporaryDirectory() as folder:
            yield _csv(connection, path, wanted, Path(folder))


def _literal(path: Path) -> str:
    return text("".join(f"[{letter}]" if letter in "*?[" else letter for letter in str(path.absolute())))


def _header_position(top: list[list[str]], wanted: Collection[str]) -> int:
    found = [len(set(map(name_key, wanted)) & set(map(name_key, row))) for row in top]
    fit = found if any(found) else list(map(len, top))
    return fit.index(max(fit))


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
    position = _header_position(top, wanted)
    return top[position], connection.from_df(cells[position + 1 :].astype("string"))


def _csv(
    connection: duckdb.DuckDBPyConnection, path: Path, wanted: Collection[str], folder: Path
) -> tuple[list[str], Rows]:
    """DuckDB reads a copy, as it takes mixed line ends and lines of spaces only in modes that let bad rows pass."""
    head, copy = folder / "header.csv", folder / "rows.csv"
    with TextIOWrapper(pa.input_stream(path.absolute()), encoding="utf-8-sig") as source:
        if not (top := list(islice(source, _TOP_ROWS))):
            raise UpliftError(f"{path} is empty.")
        position = _header_position([re.split('[,;\t|"]', line) for line in top], wanted)
        closed = (lines for lines in accumulate(top[position:]) if lines.count('"') % 2 == 0)  # a name may span lines
        head.write_text(next(closed, top[position]), encoding="utf-8")
        # Titles and empty rows become bare lines, so that an error gives the line's number in the file.
        lines = chain("\n" * position, top[position:], source)
        with copy.open("w", encoding="utf-8") as target:
            target.writelines(line if line.strip(_BLANKS) else "\n" for line in lines)
    options = f"{_QUOTING}, header = false, hive_partitioning = false"
    first = f"({_literal(head)}, {options}, all_varchar = true)"  # alone, so that a bad row cannot sway the separator
    [(separator,)] = connection.sql(f"select delimiter from sniff_csv{first}").fetchall()
    header, *_ = connection.sql(f"from read_csv{first}").fetchall() or [("",)]
    columns = {f"column{number}": "varchar" for number in range(len(header))}
    options += f", delim = {text(separator)}, skip = {position + 1}, columns = {columns}, auto_detect = false"
    return [name or "" for name in header], connection.sql(f"from read_csv({_literal(copy)}, {options})")
