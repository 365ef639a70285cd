"""The size of the report, and the time of `uplift report` as a whole process, for 10,000 and 10 million units.

python benchmarks/report_speed.py [FOLDER]      The projects are built in FOLDER once, which takes minutes.
"""

import subprocess
import sys
import time
from pathlib import Path

import duckdb

from uplift_engine.report.findings import read_experiments
from uplift_engine.report.page import REPORT, render
from uplift_engine.warehouse.project import Project

UNITS = """
    select *, random() < 0.1 + 0.1 * z + if(arm = 'mail', 0.2 * x - 0.05, 0) as y
    from (select range as id, random() as x, random() as z, if(random() < 0.5, 'mail', 'none') as arm from range({}))
"""
OPTIONS = "--unit id --arm arm --control none --outcome y --features x,z --learners t --value 10 --cost mail=0.1"


def uplift(*arguments: object) -> float:
    began = time.perf_counter()
    subprocess.run([sys.executable, "-m", "uplift_engine", *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def page_seconds(folder: Path) -> float:
    with read_experiments(Project(folder)) as experiments:
        began = time.perf_counter()
        render(experiments)
        return time.perf_counter() - began


def main(root: Path) -> None:
    root.mkdir(parents=True, exist_ok=True)
    print(f"{'units':>12}{'bytes':>12}{'command':>10}{'page alone':>12}")
    for units in (10_000, 10_000_000):
        folder, file = root / str(units), root / f"{units}.parquet"
        if not (folder / REPORT).exists():
            duckdb.sql(UNITS.format(units)).write_parquet(str(file))
            uplift("analyze", file, "--dir", folder, *OPTIONS.split())
        command = min(uplift("report", folder) for _ in range(2))
        page = min(page_seconds(folder) for _ in range(2))
        print(f"{units:>12,}{(folder / REPORT).stat().st_size:>12,}{command:>9.2f}s{page:>11.2f}s")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "out/report_speed"))
