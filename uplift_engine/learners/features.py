"""Users' feature columns as a matrix of numbers. The levels of categories are stored with the model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from uplift_engine.errors import UpliftError

MAX_LEVELS = 250  # a bin's code fits one byte
MICROSECONDS_A_DAY = 86_400e6


@dataclass(frozen=True)
class Column:
    """A category's code is its place in `levels`; rare and unseen levels share the code after the last."""

    name: str
    levels: Sequence[str] | None = None
    is_time: bool = False

    @classmethod
    def learn(cls, name: str, values: pa.ChunkedArray) -> Column:
        if not is_text(values.type):
            return cls(name, is_time=pa.types.is_temporal(values.type))
        counts = pa.Table.from_struct_array(values.cast(pa.large_string()).drop_null().value_counts())
        repeated = counts.filter(pc.field("counts") > 1)
        commonest = repeated.sort_by([("counts", "descending"), ("values", "ascending")])["values"][:MAX_LEVELS]
        return cls(name, sorted(commonest.to_pylist()))

    def encode(self, values: pa.ChunkedArray) -> np.ndarray:
        if values.null_count == len(values):
            return np.full(len(values), np.nan)
        if self.levels is None and self.is_time != pa.types.is_temporal(values.type):
            learned = "dates or times" if self.is_time else "numbers"
            raise UpliftError(f"Column {self.name!r} holds {values.type}, but the model learned {learned}. Cast it.")
        if self.levels is None:
            return numbers(self.name, values)
        text = values.cast(pa.large_string())
        codes = pc.index_in(text, pa.array(self.levels, pa.large_string())).fill_null(len(self.levels))
        return np.where(text.is_null().to_numpy(), np.nan, codes.to_numpy())

    def describe(self, value: float) -> str | None:
        if np.isnan(value):
            return None
        return f"{value:.6g}" if self.levels is None else [*self.levels, "(other)"][int(value)]


def is_text(kind: pa.DataType) -> bool:
    """A column without a type counts, since any later value can be read as text."""
    return pa.types.is_dictionary(kind) or kind in (pa.string(), pa.large_string(), pa.string_view(), pa.null())


def numbers(name: str, values: pa.ChunkedArray) -> np.ndarray:
    """Dates and times count in days since 1970. NULL, NaN and infinity all become NaN."""
    kind = values.type
    try:
        if pa.types.is_date(kind) or pa.types.is_timestamp(kind) or pa.types.is_duration(kind):
            unit = pa.duration("us") if pa.types.is_duration(kind) else pa.timestamp("us", getattr(kind, "tz", None))
            return numbers(name, values.cast(unit, safe=False).cast(pa.int64())) / MICROSECONDS_A_DAY
        result = values.cast(pa.float64(), safe=False).to_numpy()
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise UpliftError(
            f"Column {name!r} holds {kind} where numbers are needed. Cast it, or leave it out."
        ) from error
    return np.where(np.isinf(result), np.nan, result) if np.isinf(result).any() else result
