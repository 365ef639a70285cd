"""Errors and fitting times of the engine's learners beside their peers, on the same draws of the simulated worlds.

    python benchmarks/learner_accuracy.py [--learners auto t] [--worlds wide stores] [--draws 0 1] [--keep FILE]

The peers run in the interpreter that PEERS_PYTHON names. `--keep` holds their results for later runs, whose
times are then no longer side by side.
"""

import argparse
import subprocess
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from racing import PEERS_PYTHON, record
from worlds import ALL_WORLDS, FURTHER_WORLDS, RESERVED_WORLDS, ROLES, WORLDS, draw

import uplift_engine

PEER_OF = {"auto": "econml forest", "dr": "econml DR"} | {name: f"causalml {name.upper()}" for name in "stxr"}
GROUPS = {"main": WORLDS, "further": FURTHER_WORLDS, "reserved": RESERVED_WORLDS}


def fit(learner: str, world: str, data: pd.DataFrame) -> Any:
    roles = {"features": [name for name in data if name not in ROLES], "arm": "arm", "control": "control"}
    return uplift_engine.fit(data, **roles, outcome="y", learner=learner, observational=ALL_WORLDS[world].observational)


def measure(learner: str, world: str, number: int) -> dict[str, Any]:
    train, test = draw(world, 2 * number), draw(world, 2 * number + 1, 20_000)
    start = time.perf_counter()
    model = fit(learner, world, train)
    seconds = time.perf_counter() - start
    error = np.sqrt(np.mean((model.predict(test)["treated"].to_numpy() - test.true_effect) ** 2))
    return {
        "learner": learner,
        "peer": PEER_OF[learner],
        "world": world,
        "draw": number,
        "error": error,
        "seconds": seconds,
    }


def peer_results(peers: list[str], worlds: list[str], draws: Iterable[int], kept: Path | None = None) -> pd.DataFrame:
    choices = ["--peers", *peers, "--worlds", *worlds, "--draws", *map(str, draws)]
    with tempfile.TemporaryDirectory() as folder:
        results = kept or Path(folder) / "peers.jsonl"
        subprocess.run([PEERS_PYTHON, Path(__file__).with_name("learner_peers.py"), results, *choices], check=True)
        return pd.read_json(results, lines=True)


def report(results: pd.DataFrame) -> None:
    for learner, rows in results.groupby("learner", sort=False):
        table = rows.groupby("world", sort=False)[["error", "error_peer", "seconds", "seconds_peer"]].mean()
        table = table.assign(error_ratio=table.error / table.error_peer, speed_up=table.seconds_peer / table.seconds)
        print(f"\n{learner} against {PEER_OF[learner]}\n{table.to_string(float_format='%.4g')}")
        for name, worlds in GROUPS.items():
            if len(part := table[table.index.isin(worlds)]):
                ratio, speed_up = np.exp(np.log(part.error_ratio).mean()), part.seconds_peer.sum() / part.seconds.sum()
                print(f"{name} worlds: geometric mean of error ratios {ratio:.3f}, {speed_up:.1f} times as fast in all")
                errors = np.exp(np.log(part[["error", "error_peer"]]).mean())
                seconds = part[["seconds", "seconds_peer"]].sum()
                job = f"`{learner}`, {len(part)} simulated worlds"
                record(job, PEER_OF[learner], seconds=tuple(seconds), error=tuple(errors))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--learners", nargs="+", default=list(PEER_OF), choices=PEER_OF)
    parser.add_argument("--worlds", nargs="+", default=list(ALL_WORLDS), choices=ALL_WORLDS)
    parser.add_argument("--draws", nargs="+", type=int, default=list(range(5)))
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    names = [PEER_OF[name] for name in options.learners]
    peers = peer_results(names, options.worlds, options.draws, options.keep).rename(columns={"learner": "peer"})
    fit("r", "confounded", draw("confounded", 99, 500))  # neither side's imports are timed
    own = [measure(name, world, n) for name in options.learners for world in options.worlds for n in options.draws]
    report(pd.DataFrame(own).merge(peers, on=["peer", "world", "draw"], suffixes=("", "_peer")))


if __name__ == "__main__":
    main()
