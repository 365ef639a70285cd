"""A small experiment as a whole process, against a `dbt run` of 15 trivial models.

python benchmarks/dbt_overhead.py HILLSTROM_CSV
"""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from uplift_engine.warehouse.install import create_project

UPLIFT, DBT = [sys.executable, "-m", "uplift_engine"], [sys.executable, "-m", "dbt.cli.main"]
ROLES = ["--arm", "segment", "--control", "No E-Mail", "--outcome", "visit"]
FEATURES = "recency,history,mens,womens,zip_code,newbie,channel"


def timed(label: str, command: list[str], folder: Path) -> None:
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    print(f"{label:28} {time.perf_counter() - start:5.2f} s", flush=True)


def main(hillstrom: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        create_project(folder / "trivial", {}, mend="")
        for number in range(15):
            (folder / f"trivial/models/model_{number}.sql").write_text(f"select {number} as number")
        shutil.copy(hillstrom, folder / "units.csv")
        timed("dbt run, 15 trivial models", [*DBT, "run"], folder / "trivial")
        timed(
            "uplift analyze", [*UPLIFT, "analyze", "units.csv", *ROLES, "--features", FEATURES, "--dir", "out"], folder
        )
        timed("dbt run, model stored", [*DBT, "run"], folder / "out")
        timed("uplift --help", [*UPLIFT, "--help"], folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
