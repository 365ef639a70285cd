"""Users' tables and arm values, in the forms that the engine works with."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from decimal import Decimal
from numbers import Integral
from typing import Any

import numpy as np
import pyarrow as pa

from uplift_engine.errors import UpliftError


def arm_label(value: object) -> str:
    """An arm's name in results: 1, 1.0 and "1" are all "1", and True is "true"."""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, float | np.floating | Decimal) and float(value).is_integer():
        return str(int(value))
    return str(float(value) if isinstance(value, Decimal) else value).strip()


def chosen_arm(treated: Sequence[str], arm: object) -> str:
    """The label of `arm`, which may be None where there is one treated arm."""
    if (label := treated[0] if arm is None and len(treated) == 1 else arm_label(arm)) not in treated:
        raise UpliftError(f"`arm` must be one of the treated arms {list(treated)}, not {arm!r}.")
    return label


def require_columns(available: Iterable[str], wanted: Iterable[str]) -> None:
    present = list(available)
    if missing := [name for name in wanted if name not in present]:
        raise UpliftError(f"The data has no column {', '.join(map(repr, missing))}. Choose from {present}.")


def require_one_spelling(arms: Iterable[str]) -> None:
    spellings: dict[str, str] = {}
    for arm in arms:
        if (other := spellings.setdefault(arm.lower(), arm)) != arm:
            raise UpliftError(f"The arms {other!r} and {arm!r} differ only in letter case. Spell each arm one way.")


def column_names(given: Any) -> list[str]:
    """From an argument that names one column, several or none. A column whose name is a number goes by its digits."""
    names = [] if given is None else [given] if isinstance(given, str | Integral) else given
    return list(dict.fromkeys(map(str, names)))


def column_name(given: Any) -> Any:
    return None if given is None else str(given)


def to_arrow(data: Any, columns: Sequence[str]) -> pa.Table:
    """The named columns of any table that Narwhals or Arrow reads, eager or lazy, with labels as plain text."""
    wanted = column_names(columns)
    with _converting():
        table = data if isinstance(data, pa.Table) else _collected(data, wanted)
        require_columns(table.column_names, wanted)
        table = table.select(wanted)
        return pa.table(list(map(_plain, table.columns)), wanted) if wanted else table


def all_columns(data: Any) -> list[str]:
    import narwhals as nw

    with _converting():
        return column_names(data if isinstance(data, Mapping) else nw.from_native(data).collect_schema().names())


def row_count(data: Any) -> int:
    import narwhals as nw

    with _converting():
        if isinstance(frame := nw.from_native(data, pass_through=True), nw.LazyFrame):
            return frame.select(nw.len()).collect().item()
        return len(frame if isinstance(frame, nw.DataFrame) else pa.table(data))


def _collected(data: Any, wanted: list[str]) -> pa.Table:
    import narwhals as nw

    if nw.dependencies.is_pandas_dataframe(data):  # its index and its other columns may hold anything
        require_columns(names := list(map(str, data.columns)), wanted)
        data = data.set_axis(names, axis=1)[wanted].reset_index(drop=True)
    if not isinstance(frame := nw.from_native(data, pass_through=True), nw.DataFrame | nw.LazyFrame):
        return pa.table(data)
    require_columns(frame.collect_schema().names(), wanted)
    if not wanted:
        return pa.table({})
    chosen = frame.select(wanted)
    return (chosen.collect("pyarrow") if isinstance(chosen, nw.LazyFrame) else chosen).to_arrow()


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Arrow computes little on views of text, and nothing on pandas' intervals and periods."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        chunks = [
            pa.DictionaryArray.from_arrays(chunk.indices.cast(pa.int32()), _plain(chunk.dictionary))
            for chunk in column.chunks
        ]
        return pa.chunked_array(chunks) if chunks else column
    if getattr(kind, "extension_name", "").startswith("pandas."):
        return pa.array(column.to_pandas().astype("string"))
    return column.cast(pa.large_string()) if kind == pa.string_view() else column


@contextmanager
def _converting() -> Iterator[None]:
    try:
        yield
    except UpliftError:
        raise
    except (TypeError, ValueError, pa.ArrowException) as error:
        raise UpliftError(
            f"The data cannot be read: {'; '.join(map(str, error.args))[:500]}. Pass a pandas, Polars, Arrow, DuckDB "
            "or Ibis table whose columns each have one type and a name of their own."
        ) from error
