"""Curve, deciles and all metrics with intervals, against the peers' Qini and AUUC without them.

    python benchmarks/evaluation_speed.py [ROWS] [CONTESTANT ...]

Each contestant runs in a process of its own; the peers in the interpreter that PEERS_PYTHON names.
"""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
from racing import PEERS_PYTHON, peak_bytes, record

PEERS = {"causalml": "causalml", "sklift": "scikit-uplift"}
INPUTS = ("pandas", "duckdb", "revenue")


def scored(rows: int, is_revenue: bool) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    columns = {
        "score": np.empty(rows),
        "w": np.empty(rows, "int64"),
        "y": np.empty(rows, "float64" if is_revenue else "int64"),
    }
    for start in range(0, rows, 100_000):  # in slices, so that making the data leaves no peak of memory
        score = rng.normal(0.01, 0.01, min(100_000, rows - start))
        treated = rng.random(len(score)) < 0.85
        outcome = (rng.random(len(score)) < 0.04 + treated * score) * (
            rng.lognormal(size=len(score)) if is_revenue else 1
        )
        for column, values in zip(columns.values(), (score, treated, outcome), strict=True):
            column[start : start + len(score)] = values
    return pd.DataFrame(columns, copy=False)


def job(name: str) -> Callable[[Any], object]:
    if name == "causalml":
        from causalml.metrics import auuc_score, qini_score

        return lambda data: (qini_score(data), auuc_score(data))
    if name == "sklift":
        from sklift.metrics import qini_auc_score, uplift_auc_score

        return lambda data: [area(data.y, data.score, data.w) for area in (qini_auc_score, uplift_auc_score)]
    from uplift_engine import evaluate

    def ours(data: Any) -> object:
        result = evaluate(data, score="score", arm="w", control=0, outcome="y")
        return result.gain_curve(), result.bucket_effects(10), result.metrics()

    return ours


def measure(name: str, rows: int) -> dict[str, float]:
    run, data = job(name), scored(rows, name == "revenue")
    run(data[:5000])
    source = data
    if name == "duckdb":
        import duckdb

        connection = duckdb.connect()
        connection.execute("create table scored as from data")
        source = connection.table("scored")
    before, seconds = peak_bytes(), []
    for _ in range(1 if name in PEERS and rows > 1e6 else 5):
        start = time.perf_counter()
        run(source)
        seconds.append(time.perf_counter() - start)
    return {"seconds": float(np.median(seconds)), "extra MB": (peak_bytes() - before) / 2**20}


if __name__ == "__main__" and sys.argv[1:2] == ["--one"]:
    contestant = sys.argv[2]
    print(json.dumps(measure(contestant, int(sys.argv[3])) | {"version": version(PEERS.get(contestant, "duckdb"))}))
elif __name__ == "__main__":
    size = str(int(float(sys.argv[1]))) if sys.argv[1:] else "10000000"
    results = {}
    for contestant in sys.argv[2:] or (*PEERS, *INPUTS):
        python = PEERS_PYTHON if contestant in PEERS else sys.executable
        output = subprocess.run(
            [python, __file__, "--one", contestant, size], stdout=subprocess.PIPE, check=True
        ).stdout
        results[contestant] = json.loads(output.splitlines()[-1])
    table = pd.DataFrame.from_dict(results, orient="index")
    table["times the faster peer's speed"] = table.seconds[table.index.isin(PEERS)].min() / table.seconds
    print(table.round(3).to_string())
    for rival in table.seconds[table.index.isin(PEERS)].nsmallest(1).index:
        for name in table.index.intersection(INPUTS):
            job_name = f"Curves and metrics, {int(size) / 1e6:g}M rows ({name})"
            record(job_name, PEERS[rival], seconds=(table.seconds[name], table.seconds[rival]))
