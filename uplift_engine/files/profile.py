"""The dbt profile of a project that `uplift analyze` makes. Left alone, DuckDB would fill 80% of the memory."""

import os
from pathlib import Path
from typing import Any

import yaml

from uplift_engine.paths import DEMO_PROJECT
from uplift_engine.project.dbt import read_yaml
from uplift_engine.project.generated_files import is_untouched, signed, write_atomically

_THREAD_MB = 420  # what does not fit spills to disk
_COLUMN_MB = 3  # what a thread holds of each column while it reads or writes, which cannot spill
_MOST_THREADS = 8
_MOST_COLUMNS = 800  # in all threads together, so that a wide file gets fewer
_MODELS_AT_ONCE = 2  # dbt prepares one while DuckDB runs another
# Trying these on every column takes longer than all else that a write does.
_SLOW_COMPRESSION = "alp,alprd,fsst,zstd,rle,roaring"


def duckdb_settings(memory: str | None, columns: int) -> dict[str, Any]:
    threads = min(os.cpu_count() or 1, _MOST_THREADS, _MOST_COLUMNS // columns or 1)
    return {
        "threads": threads,
        "memory_limit": memory or f"{max(threads, 2) * _THREAD_MB + threads * columns * _COLUMN_MB}MB",
        "disabled_compression_methods": _SLOW_COMPRESSION,
    }


def is_ours(path: Path) -> bool:
    return not path.exists() or is_untouched(path) or read_yaml(path) == read_yaml(DEMO_PROJECT / "profiles.yml")


def write_profile(path: Path, settings: dict[str, Any]) -> None:
    profile = read_yaml(DEMO_PROJECT / "profiles.yml")
    profile["uplift_project"]["outputs"]["dev"] |= {"threads": _MODELS_AT_ONCE, "settings": settings}
    write_atomically(path, signed(path, yaml.safe_dump(profile, sort_keys=False)))
