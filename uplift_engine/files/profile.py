"""The dbt profile of a project that `uplift analyze` makes. Left alone, DuckDB would fill 80% of the memory."""

import os
from pathlib import Path
from typing import Any

import duckdb
import yaml

from uplift_engine.paths import DEMO_PROJECT
from uplift_engine.project.dbt import read_yaml
from uplift_engine.project.generated_files import is_untouched, signed, write_atomically
from uplift_engine.sql import quote

_LEAST_BYTES = 400e6
_BYTES_A_ROW = 20  # of the longest table; joins that need more spill to disk
_BYTES_A_COLUMN = 3e6  # for each thread, which holds a row group while it writes
_MODELS_AT_ONCE = 2  # dbt prepares one while DuckDB runs another
_OWN_COLUMNS = 15
# Trying these on every column takes longer than all else that a write does.
_SLOW_COMPRESSION = "alp,alprd,fsst,zstd,rle,roaring"


def duckdb_settings(memory: str | None, columns: int, rows: int = 0) -> dict[str, Any]:
    threads = os.cpu_count() or 1
    needed = max(_LEAST_BYTES, _BYTES_A_ROW * rows, _BYTES_A_COLUMN * (columns + _OWN_COLUMNS) * threads)
    return {"memory_limit": memory or f"{needed / 1e6:.0f}MB", "disabled_compression_methods": _SLOW_COMPRESSION}


def settings_for(
    connection: duckdb.DuckDBPyConnection, experiments: dict[str, Any], memory: str | None
) -> dict[str, Any]:
    """Enough for the largest of the experiments, whose scores have a row for each unit, treated arm and dose."""
    columns, rows = 0, 0
    for assignments in (declared["assignments"] for declared in experiments.values()):
        units = connection.sql(f"from {'.'.join(map(quote, assignments['source']))}")
        arms = f"approx_count_distinct({quote(assignments.get('arm') or assignments['dose'])})"
        [(size,)] = units.aggregate(f"count(*) * greatest(least({arms}, 20) - 1, 1)").fetchall()
        columns, rows = max(columns, len(units.columns)), max(rows, size)
    return duckdb_settings(memory, columns, rows)


def is_ours(path: Path) -> bool:
    return not path.exists() or is_untouched(path) or read_yaml(path) == read_yaml(DEMO_PROJECT / "profiles.yml")


def write_profile(path: Path, settings: dict[str, Any]) -> None:
    profile = read_yaml(DEMO_PROJECT / "profiles.yml")
    profile["uplift_project"]["outputs"]["dev"] |= {"threads": _MODELS_AT_ONCE, "settings": settings}
    write_atomically(path, signed(path, yaml.safe_dump(profile, sort_keys=False)))


def lift_memory_limit(path: Path) -> None:
    write_profile(path, {"disabled_compression_methods": _SLOW_COMPRESSION})
