"""How `uplift analyze` grows with the units, the features, the levels of a category, the arms and the experiments.

python benchmarks/scaling.py [units] [shapes] [experiments]
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from campaigns import analysis, write_campaign
from racing import UPLIFT, whole_process

from uplift_engine.project.dbt import Project
from uplift_engine.project.install import create_project

SHAPES = {
    "12 features, 2 arms": {},
    "50 features": {"features": 50},
    "500 features": {"features": 500},
    "a category of 100,000 levels": {"levels": 100_000},
    "10 arms": {"treated_arms": 9},
}


def analyse(label: str, rows: int, *options: str, **shape: int) -> None:
    with TemporaryDirectory() as scratch:
        file = Path(scratch) / "units.parquet"
        write_campaign(file, rows, **shape)
        whole_process(label, [*analysis(file, Path(scratch), shape.get("features", 12)), *options])
        print(f"{'':44} {(Path(scratch) / 'warehouse.duckdb').stat().st_size / 1e9:7.2f} GB on disk", flush=True)


def units() -> None:
    for rows in (10_000_000, 100_000_000):
        analyse(f"{rows:,} units", rows, "--learners", "auto")


def shapes() -> None:
    for label, shape in SHAPES.items():
        analyse(f"300,000 units, {label}", 300_000, **shape)
    analyse("20,000 units, 2,000 features", 20_000, features=2_000)


def experiments() -> None:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_campaign(folder / "units.parquet", 50_000)
        whole_process("50,000 units, 1 experiment", analysis(folder / "units.parquet", folder))
        declared = Project(folder).declared["experiments"]["analysis"]
        create_project(folder, {f"test_{number}": declared | {"seed": number} for number in range(20)}, mend="")
        whole_process("50,000 units, 20 experiments", [*UPLIFT, "build", folder])


if __name__ == "__main__":
    for name in sys.argv[1:] or ("units", "shapes", "experiments"):
        {"units": units, "shapes": shapes, "experiments": experiments}[name]()
