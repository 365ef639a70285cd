"""Reruns every race against the peers, one at a time, and prints the table of docs/performance.md.

python benchmarks/races.py HILLSTROM_CSV [RACE ...]
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from racing import RESULTS
from worlds import WORLDS

COLUMNS = {"seconds": "Seconds", "gigabytes": "Peak GB", "error": "Error"}


def races(hillstrom: str) -> dict[str, list[str]]:
    return {
        "whole_job": [],
        "event_features": [],
        "dbt_overhead": [hillstrom],
        "evaluation_speed": [],
        "learner_accuracy": ["--draws", "0", "--worlds", *WORLDS],
        "learner_forests": [],
        "allocation": [],
        "doses_accuracy": ["--shapes", "exponential"],
        "neural_accuracy": ["1"],
    }


def table_row(result: dict) -> str:
    measures = result["measures"]
    cells = ["{:.3g} / {:.3g}".format(*measures[name]) if name in measures else "" for name in COLUMNS]
    own, rival = measures["seconds"]
    return f"| {result['job']} | {result['rival']} | {rival / own:.3g} | {' | '.join(cells)} |"


def main(hillstrom: str, *chosen: str) -> None:
    with TemporaryDirectory() as folder:
        results = Path(folder) / "results.jsonl"
        for name, arguments in races(hillstrom).items():
            if name in chosen or not chosen:
                print(f"\n{name}", flush=True)
                command = [sys.executable, Path(__file__).with_name(f"{name}.py"), *arguments]
                subprocess.run(command, env=os.environ | {RESULTS: str(results)}, check=True)
        print(f"\n| Job | Rival | Speed ratio | {' | '.join(COLUMNS.values())} |\n{'|---' * (3 + len(COLUMNS))}|")
        print("\n".join(table_row(json.loads(line)) for line in results.read_text().splitlines()))


if __name__ == "__main__":
    main(*sys.argv[1:])
