"""`uplift analyze` as a whole process, against the same job in pandas and causalml.

    python benchmarks/whole_job.py [ROWS]

Both read Parquet, fit on 70%, score all units, compute Qini on the rest and write the scores to DuckDB.
The peer runs in the interpreter that PEERS_PYTHON names.
"""

import shutil
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import duckdb
from campaigns import EFFECT, analysis, feature_names, write_campaign
from racing import PEERS_PYTHON, record, whole_process

FEATURES = feature_names()
OWN_SCORES = "select unit_id as id, uplift from analysis_scores where model = 'auto' and split <> 'final'"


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


def measure(label: str, command: list[object], file: Path, database: Path, scores: str) -> dict[str, float]:
    cost = whole_process(label, command, is_quiet=scores == OWN_SCORES)
    with duckdb.connect(database) as connection:
        truth = f"select id, {EFFECT} as effect from '{file}'"
        [(error,)] = connection.sql(
            f"select sqrt(avg((uplift - effect) ** 2)) from ({scores}) join ({truth}) using (id)"
        ).fetchall()
    print(f"{'':44} error {error:.5f}", flush=True)
    return cost._asdict() | {"error": error}


def main(rows: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder, own, rivals = Path(scratch), {}, {}
        file, project = folder / "units.parquet", folder / "project"
        write_campaign(file, rows)
        for learners in ("auto", "auto,response"):
            command = [*analysis(file, project), "--learners", learners]
            own[learners] = measure(learners, command, file, project / "warehouse.duckdb", OWN_SCORES)
            stored = (project / "warehouse.duckdb").stat().st_size
            print(f"{'':44} stores {stored / file.stat().st_size:.2f} times the file", flush=True)
            shutil.rmtree(project)
        for name in "TX":
            command = [PEERS_PYTHON, __file__, "--as-peer", name, folder]
            rivals[name] = measure(f"causalml {name}", command, file, folder / f"{name}.duckdb", "from scores")
    for learners, name in (("auto", "T"), ("auto", "X"), ("auto,response", "T")):
        measures = {key: (figure, rivals[name][key]) for key, figure in own[learners].items()}
        record(f"Whole job, {rows / 1e6:g}M units, `{learners}`", f"causalml {name}-learner script", **measures)


if __name__ == "__main__":
    if "--as-peer" in sys.argv:
        peer(sys.argv[2], Path(sys.argv[3]))
    else:
        main(int(sys.argv[1]) if sys.argv[1:] else 10_000_000)
