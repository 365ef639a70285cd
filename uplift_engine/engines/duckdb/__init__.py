"""DuckDB, on a file or a DuckLake."""

from collections.abc import Mapping
from typing import Any

from uplift_engine.engines.engine import Engine


def _target_problem(target: Mapping[str, Any]) -> str | None:
    is_in_memory = target.get("path", ":memory:") == ":memory:" and not (target.get("attach") or target.get("remote"))
    return "has no `path`, so nothing would outlast a run. Add `path: warehouse.duckdb`" if is_in_memory else None


ENGINE = Engine("DuckDB", runs_python=True, target_problem=_target_problem)
