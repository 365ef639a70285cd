"""A model's predictions as a table with a column for each arm or dose."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pyarrow as pa

from uplift_engine.errors import UpliftError


def prediction_table(labels: Sequence[str], values: np.ndarray) -> pa.Table:
    table = pa.table(dict(zip(labels, values.T, strict=True)))
    return NumberedTable(table) if _misleading_positions(labels) else table


def _misleading_positions(labels: Sequence[str]) -> set[int]:
    """Those that are the name of another column."""
    return {position for position, label in enumerate(labels) if label != str(position) and str(position) in labels}


class NumberedTable:
    """An Arrow table on which `[1]` would give another arm than 1, and so is refused. Arrow allows no subclass."""

    def __init__(self, table: pa.Table) -> None:
        self._table = table

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, Integral) and int(key) in _misleading_positions(labels := self._table.column_names):
            raise UpliftError(
                f"[{key}] could mean the column named '{key}' or the one at that position, '{labels[int(key)]}'. "
                f"Write ['{key}'] for the name, or .column({key}) for the position."
            )
        return self._table[key]

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("_table"), name)

    def __len__(self) -> int:
        return len(self._table)

    def __repr__(self) -> str:
        return repr(self._table)

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        return self._table.__arrow_c_stream__(requested_schema)

    def __eq__(self, other: object) -> bool:
        return self._table == (other._table if isinstance(other, NumberedTable) else other)

    equals = __eq__
