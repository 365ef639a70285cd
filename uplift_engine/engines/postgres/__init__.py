"""PostgreSQL."""

from collections.abc import Sequence

from uplift_engine.engines.engine import Engine

_NAME_BYTES = 63
_MOST_FEATURES = 900  # a row holds 8,160 bytes


def _columns_problem(names: Sequence[str]) -> str | None:
    if len(names) > _MOST_FEATURES:
        return f"holds at most {_MOST_FEATURES} features and attributes, and {len(names):,} are declared. Drop some"
    long = (name for name in names if len(name.encode()) > _NAME_BYTES)
    return next(
        (f"takes no column name that is longer than {_NAME_BYTES} bytes. Rename {name!r}" for name in long), None
    )


ENGINE = Engine("PostgreSQL", columns_problem=_columns_problem)
