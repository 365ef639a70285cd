"""The size of the report, and the time of `uplift report` as a whole process, for 10,000 and 10 million units.

python benchmarks/report_speed.py [FOLDER]

The large project is the small one with the units' scores and decisions repeated: the report reads no other such table.
"""

import shutil
import sys
import time
from pathlib import Path

import duckdb
from campaigns import write_parquet
from racing import UPLIFT, whole_process

from uplift_engine.project.dbt import Project
from uplift_engine.report.findings import read_experiments
from uplift_engine.report.page import REPORT, render

UNITS = """
    select *, random() < 0.1 + 0.1 * z + if(arm = 'mail', 0.2 * x - 0.05, 0) as y
    from (select range as id, random() as x, random() as z, if(random() < 0.5, 'mail', 'none') as arm from range(10000))
"""
OPTIONS = "--unit id --arm arm --control none --outcome y --features x,z --learners t --value 10 --cost mail=0.1"


def uplift(command: str, *arguments: object) -> float:
    return whole_process(f"uplift {command}", [*UPLIFT, command, *arguments]).seconds


def page_seconds(folder: Path) -> float:
    with read_experiments(Project(folder)) as experiments:
        began = time.perf_counter()
        render(experiments)
        return time.perf_counter() - began


def build(small: Path, large: Path) -> None:
    file = small.with_suffix(".parquet")
    if not (small / REPORT).exists():
        small.parent.mkdir(parents=True, exist_ok=True)
        write_parquet(UNITS, file)
        uplift("analyze", file, "--dir", small, *OPTIONS.split())
    if not large.exists():
        shutil.copytree(small, large, symlinks=True)
        with duckdb.connect(large / "warehouse.duckdb") as connection:
            for table in ("analysis_scores", "analysis_decisions"):
                copies = (
                    f"select units.* replace (unit_id * 1000 + range as unit_id) from {table} as units, range(1000)"
                )
                connection.execute(f"create or replace table {table} as {copies}")


def main(root: Path) -> None:
    folders = {units: root / str(units) for units in (10_000, 10_000_000)}
    build(*folders.values())
    for units, folder in folders.items():
        command = min(uplift("report", folder) for _ in range(2))
        page = min(page_seconds(folder) for _ in range(2))
        size = (folder / REPORT).stat().st_size
        print(f"{units:,} units: {size:,} bytes, {command:.2f} s for the command, {page:.2f} s for the page alone")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "out/report_speed"))
