"""Users' tables and arm values, in the forms that the engine works with."""

from collections.abc import Iterable, Sequence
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


def to_arrow(data: Any, columns: Sequence[str]) -> pa.Table:
    """The named columns of a pandas, Polars, Arrow, DuckDB or Ibis table."""
    wanted = list(dict.fromkeys(columns))
    library = type(data).__module__.partition(".")[0]
    if library not in ("pandas", "polars", "ibis"):
        data = pa.table(data)
        require_columns(data.column_names, wanted)
        return data.select(wanted)
    require_columns(data.columns, wanted)
    return data.select(*wanted).to_pyarrow() if library == "ibis" else pa.table(data[wanted]).select(wanted)
