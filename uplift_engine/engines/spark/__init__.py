"""Spark, in this process or over Spark Connect."""

from collections.abc import Mapping, Sequence
from typing import Any

from uplift_engine.engines.engine import Engine


def _target_problem(target: Mapping[str, Any]) -> str | None:
    return None if target.get("method") == "session" else "is reached only through `method: session`. Set that"


def _columns_problem(names: Sequence[str]) -> str | None:
    return next((f"takes no column name that holds ${{. Rename {name!r}" for name in names if "${" in name), None)


ENGINE = Engine(
    "Spark",
    keeps_ctes=False,
    escapes=[("${", r"$\u007b")],  # it would look ${name} up
    most_rows_read=1_000_000,
    target_problem=_target_problem,
    columns_problem=_columns_problem,
)
