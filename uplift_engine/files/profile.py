"""The dbt profile of a project that `uplift analyze` makes. Left alone, DuckDB would fill 80% of the memory."""

from pathlib import Path
from typing import Any

import yaml

from uplift_engine.paths import DEMO_PROJECT
from uplift_engine.project.dbt import read_yaml
from uplift_engine.project.generated_files import is_untouched, signed, write_atomically

MEMORY_LIMIT = "1GB"  # unless `--memory` says otherwise; what does not fit spills to disk
_MODELS_AT_ONCE = 2  # dbt prepares one while DuckDB runs another
# Trying these on every column takes longer than all else that a write does.
_SLOW_COMPRESSION = "alp,alprd,fsst,zstd,rle,roaring"


def duckdb_settings(memory: str | None) -> dict[str, Any]:
    return {"memory_limit": memory or MEMORY_LIMIT, "disabled_compression_methods": _SLOW_COMPRESSION}


def is_ours(path: Path) -> bool:
    return not path.exists() or is_untouched(path) or read_yaml(path) == read_yaml(DEMO_PROJECT / "profiles.yml")


def write_profile(path: Path, settings: dict[str, Any]) -> None:
    profile = read_yaml(DEMO_PROJECT / "profiles.yml")
    profile["uplift_project"]["outputs"]["dev"] |= {"threads": _MODELS_AT_ONCE, "settings": settings}
    write_atomically(path, signed(path, yaml.safe_dump(profile, sort_keys=False)))
