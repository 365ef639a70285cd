"""Trino, on an Iceberg catalog."""

from collections.abc import Sequence

from uplift_engine.engines.engine import Engine


def _columns_problem(names: Sequence[str]) -> str | None:
    return next((f"keeps names in lower case. Declare {name!r} so" for name in names if name != name.lower()), None)


ENGINE = Engine("Trino", keeps_ctes=False, columns_problem=_columns_problem)
