"""What the races share. It needs only the standard library, since the peers' interpreter imports it too."""

import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

PEERS_PYTHON = os.environ.get("PEERS_PYTHON", ".venv-peers/bin/python")
UPLIFT = [sys.executable, "-m", "uplift_engine"]
DBT = [Path(sys.executable).with_name("dbt")]
RESULTS = "RACE_RESULTS"  # names the file in which `races.py` gathers its table


class Cost(NamedTuple):
    seconds: float
    gigabytes: float


def whole_process(label: str, command: Sequence[object], folder: Path | None = None, is_quiet: bool = True) -> Cost:
    """The time from start to exit, and the peak of resident memory.

    A child starts with its parent's peak, so a small process in between launches the command.
    """
    launch = [sys.executable, __file__, *map(str, command)]
    done = subprocess.run(launch, cwd=folder, text=True, stdout=subprocess.PIPE)
    if done.returncode:
        sys.exit(f"{done.stdout}{label} failed.")  # dbt prints its errors there
    *printed, figures = done.stdout.splitlines()
    cost = Cost(*json.loads(figures))
    print(*([] if is_quiet else printed), f"{label:44} {cost.seconds:7.2f} s {cost.gigabytes:6.2f} GB", sep="\n")
    return cost


def peak_bytes(who: int = resource.RUSAGE_SELF) -> int:
    return resource.getrusage(who).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def record(job: str, rival: str, **measures: tuple[float, float]) -> None:
    """Each measure is the engine's figure and the rival's."""
    if RESULTS in os.environ:
        with Path(os.environ[RESULTS]).open("a", encoding="utf-8") as results:
            print(json.dumps({"job": job, "rival": rival, "measures": measures}), file=results)


if __name__ == "__main__":
    start = time.perf_counter()
    code = subprocess.run(sys.argv[1:]).returncode
    print(json.dumps([time.perf_counter() - start, peak_bytes(resource.RUSAGE_CHILDREN) / 1e9]))
    sys.exit(code)
