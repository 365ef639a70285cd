"""The list's time under a budget for each of 20 groups, against one budget: `python benchmarks/limits.py [UNITS]`.

It times every step from the audience's scores to the list, with 5 treated arms.
"""

import sys
import time
from tempfile import TemporaryDirectory
from typing import Any

import duckdb

from uplift_engine.files.project import checked_plan
from uplift_engine.project.direct import DirectBuild

GROUPS, ARMS = 20, 5
_FEATURES = f"range as id, hash(range, 1) / 2 ^ 64 as x, hash(range::text) / 2 ^ 64 as z, 'g' || range % {GROUPS} as g"
_LOG = f"""
    select * exclude (k), 'arm' || k as arm, sqrt(k) * if(k % 2 = 0, x, z) + hash(id, 3) / 2 ^ 64 as y
    from (select {_FEATURES}, (hash('arm' || range) % {ARMS + 1})::int as k from range(30000))"""


def seconds_to_list(units: int, **limits: Any) -> float:
    declared = {
        "assignments": {"source": "raw.log", "unit": "id", "arm": "arm", "control": "arm0"},
        "outcome": {"column": "y"},
        "features": [{"static": True, "columns": ["x", "z"]}],
        "attributes": [{"static": True, "columns": ["g"]}],
        "audience": {"source": "raw.audience", "unit": "id"},
        "learners": ["linear"],
        "policy": {"tree_depth": 0},
        "economics": {"value": 10, "cost": {f"arm{k}": k for k in range(1, ARMS + 1)}, **limits},
    }
    with TemporaryDirectory() as folder, duckdb.connect(f"{folder}/limits.duckdb") as connection:
        connection.execute(f"create schema raw; create table raw.log as {_LOG}")
        connection.execute(f"create table raw.audience as select {_FEATURES} from range({units})")
        relations = DirectBuild(connection, checked_plan("race", declared))
        for step in ("audience_scores", "evaluation"):
            relations[f"race_{step}"]
        began = time.perf_counter()
        relations["race_decisions"]
        return time.perf_counter() - began


def main() -> None:
    units = int(sys.argv[1]) if sys.argv[1:] else 10_000_000
    one = seconds_to_list(units, budget=0.6 * units)
    print(f"{units:,} units: one budget {one:.1f} s", flush=True)
    budgets = {f"g{k}": (0.2 + 0.05 * k) * units / GROUPS for k in range(GROUPS)}
    groups = seconds_to_list(units, budget=0.6 * units, limits=[{"by": "g", "budget": budgets}])
    print(f"with {GROUPS} groups {groups:.1f} s, or {groups / one:.1f} times as long")


if __name__ == "__main__":
    main()
