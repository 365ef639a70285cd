"""Users' tables and arm values, in the forms that the engine works with."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from uplift_engine.errors import UpliftError


def arm_label(value: object) -> str:
    """An arm's name in results: 1, 1.0 and "1" are all "1", and True is "true"."""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value).strip()


def require_columns(available: Iterable[str], wanted: Iterable[str]) -> None:
    present = list(available)
    if missing := [name for name in wanted if name not in present]:
        raise UpliftError(f"The data has no column {', '.join(map(repr, missing))}. Choose from {present}.")


def require_one_spelling(arms: Iterable[str]) -> None:
    spellings: dict[str, str] = {}
    for arm in arms:
        if (other := spellings.setdefault(arm.lower(), arm)) != arm:
            raise UpliftError(f"The arms {other!r} and {arm!r} differ only in letter case. Spell each arm one way.")


def column_names(given: str | Iterable[str] | None) -> list[str]:
    """From an argument that names one column, several or none."""
    return [] if given is None else [given] if isinstance(given, str) else list(dict.fromkeys(given))


def to_arrow(data: Any, columns: Sequence[str]) -> pa.Table:
    """The named columns of a pandas, Polars, Arrow, DuckDB or Ibis table."""
    wanted, library = column_names(columns), _library(data)
    if library not in ("pandas", "polars", "ibis"):
        data = _converted(lambda: pa.table(data))
        require_columns(data.column_names, wanted)
        return data.select(wanted)
    require_columns(data.columns, wanted)
    if not wanted:
        return pa.table({})
    if library == "ibis":
        return data.select(*wanted).to_pyarrow()
    return _converted(lambda: pa.table(data[wanted])).select(wanted)


def row_count(data: Any) -> int:
    if _library(data) == "ibis":
        return data.count().to_pyarrow().as_py()
    return len(pa.table(data) if isinstance(data, Mapping) or not hasattr(data, "__len__") else data)


def _library(data: Any) -> str:
    return type(data).__module__.partition(".")[0]


def _converted(convert: Callable[[], pa.Table]) -> pa.Table:
    try:
        return convert()
    except (TypeError, ValueError, pa.ArrowException) as error:
        raise UpliftError(
            f"The data cannot be read: {'; '.join(map(str, error.args))}. Pass a pandas, Polars, Arrow, DuckDB or "
            "Ibis table whose columns each have one type and a name of their own."
        ) from error
