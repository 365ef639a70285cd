"""A small experiment as a whole process, against a `dbt run` of 15 trivial models. Each is the median of three.

python benchmarks/dbt_overhead.py HILLSTROM_CSV
"""

import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from racing import DBT, UPLIFT, record, whole_process

from uplift_engine.project.install import create_project

ROLES = ["--arm", "segment", "--control", "No E-Mail", "--outcome", "visit"]
FEATURES = "recency,history,mens,womens,zip_code,newbie,channel"


def one_run(hillstrom: Path) -> tuple[float, float]:
    """Both projects are new, so that neither has been parsed."""
    with TemporaryDirectory() as scratch:
        trivial, analysed = Path(scratch) / "trivial", Path(scratch) / "analysed"
        create_project(trivial, {}, mend="")
        for number in range(15):
            (trivial / f"models/model_{number}.sql").write_text(f"select {number} as number")
        rival = whole_process("dbt run, 15 trivial models", [*DBT, "run"], trivial)
        analyze = [*UPLIFT, "analyze", hillstrom, *ROLES, "--features", FEATURES, "--dir", analysed]
        own = whole_process("uplift analyze", analyze)
        whole_process("dbt run, model stored", [*DBT, "run"], analysed)
        whole_process("uplift --help", [*UPLIFT, "--help"])
    return own.seconds, rival.seconds


if __name__ == "__main__":
    own, rival = map(median, zip(*(one_run(Path(sys.argv[1])) for _ in range(3)), strict=True))
    record("Hillstrom: 64,000 units, whole process", "`dbt run` of 15 trivial models", seconds=(own, rival))
