"""`uplift analyze` as a whole process, against the same job in pandas and causalml.

    python benchmarks/whole_job.py [ROWS]

Both read Parquet, fit on 70%, score all units, compute Qini on the rest and write the scores to DuckDB.
The peer runs in the interpreter that PEERS_PYTHON names.
"""

import os
import subprocess
import sys
import tempfile
import time
from importlib.metadata import version
from pathlib import Path

import duckdb

FEATURES = [f"x{number}" for number in range(12)]
EFFECT = "0.01 + 0.02 * (x0 > 0)::int * x1"


def write_campaign(path: Path, rows: int) -> None:
    """85% are treated and about 5% convert."""

    def draw(salt: int) -> str:
        return f"(md5_number_lower((id * 16 + {salt})::varchar) % 1000000 / 1e6)"

    features = ", ".join(f"2 * {draw(number)} - 1 as {name}" for number, name in enumerate(FEATURES))
    units = f"select id, {features}, ({draw(12)} < 0.85)::int as w from range({rows}) as ids(id)"
    duckdb.sql(f"select *, ({draw(13)} < 0.04 + 0.02 * x2 + w * ({EFFECT}))::int as y from ({units})").to_parquet(
        str(path)
    )


def peer(name: str, folder: Path) -> None:
    import pandas as pd
    from causalml.inference.meta import BaseTClassifier, BaseXClassifier
    from causalml.metrics import qini_score
    from lightgbm import LGBMClassifier, LGBMRegressor

    print(", ".join(f"{package} {version(package)}" for package in ("causalml", "lightgbm", "pandas")))
    data = pd.read_parquet(folder / "units.parquet")
    is_training = data.id % 10 < 7
    train, outcomes = data[is_training], LGBMClassifier(verbose=-1)
    if name == "T":
        model = BaseTClassifier(outcomes)
        model.fit(train[FEATURES].to_numpy(), treatment=train.w.to_numpy(), y=train.y.to_numpy())
        data["uplift"] = model.predict(data[FEATURES].to_numpy())[:, 0]
    else:
        share = pd.Series(0.85, data.index)
        model = BaseXClassifier(outcome_learner=outcomes, effect_learner=LGBMRegressor(verbose=-1))
        model.fit(
            train[FEATURES].to_numpy(),
            treatment=train.w.to_numpy(),
            y=train.y.to_numpy(),
            p=share[is_training].to_numpy(),
        )
        data["uplift"] = model.predict(data[FEATURES].to_numpy(), p=share.to_numpy())[:, 0]
    qini_score(data.loc[~is_training, ["y", "w", "uplift"]])
    with duckdb.connect(folder / f"{name}.duckdb") as connection:
        connection.from_df(data[["id", "uplift"]]).create("scores")


def measure(label: str, command: list[object], database: Path, scores: str) -> None:
    start = time.perf_counter()
    process = subprocess.Popen(
        [str(part) for part in command], stdout=subprocess.DEVNULL if label == "uplift" else None
    )
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status:
        sys.exit(f"{label} failed")
    with duckdb.connect(database) as connection:
        truth = f"select id, {EFFECT} as effect from '{database.parent / 'units.parquet'}'"
        [(error,)] = connection.sql(
            f"select sqrt(avg((uplift - effect) ** 2)) from ({scores}) join ({truth}) using (id)"
        ).fetchall()
    print(f"{label:12} {seconds:6.1f} s {usage.ru_maxrss / 2**20:5.2f} GB  error {error:.5f}", flush=True)


def main(rows: int, peers: list[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_campaign(folder / "units.parquet", rows)
        ours = [sys.executable, "-m", "uplift_engine", "analyze", folder / "units.parquet", "--dir", folder]
        ours += ["--unit", "id", "--arm", "w", "--control", 0, "--outcome", "y", "--features", ",".join(FEATURES)]
        measure(
            "uplift",
            ours,
            folder / "warehouse.duckdb",
            "select unit_id as id, uplift from analysis_scores where model = 'auto'",
        )
        for name in peers:
            command = [os.environ.get("PEERS_PYTHON", ".venv-peers/bin/python"), __file__, "--as-peer", name, folder]
            measure(f"causalml {name}", command, folder / f"{name}.duckdb", "from scores")


if __name__ == "__main__":
    if "--as-peer" in sys.argv:
        peer(sys.argv[2], Path(sys.argv[3]))
    else:
        main(int(sys.argv[1]) if sys.argv[1:] else 10_000_000, sys.argv[2:] or ["T", "X"])
