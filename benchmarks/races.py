"""Reruns every race against the peers, one at a time, and prints the table of docs/performance.md.

python benchmarks/races.py HILLSTROM_CSV [RACE ...]
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from racing import PEERS_PYTHON, RESULTS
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


def table_row(result: dict[str, Any]) -> str:
    measures = result["measures"]
    cells = ["{:.3g} / {:.3g}".format(*measures[name]) if name in measures else "" for name in COLUMNS]
    own, rival = measures["seconds"]
    return f"| {result['job']} | {result['rival']} | {rival / own:.3g} | {' | '.join(cells)} |"


def table(results: Path) -> str:
    header = f"| Job | Rival | Speed ratio | {' | '.join(COLUMNS.values())} |\n{'|---' * (3 + len(COLUMNS))}|"
    return "\n".join([header, *(table_row(json.loads(line)) for line in results.read_text().splitlines())])


def run(commands: dict[str, list[str]]) -> list[str]:
    """Returns the races that failed. Neither they nor an interrupt cost the others' rows."""
    failed = []
    with TemporaryDirectory() as folder:
        results = Path(folder) / "results.jsonl"
        results.touch()
        try:
            for name, command in commands.items():
                print(f"\n{name}", flush=True)
                if subprocess.run(command, env=os.environ | {RESULTS: str(results)}).returncode:
                    failed.append(name)
        finally:
            print(f"\n{table(results)}", flush=True)
    return failed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hillstrom")
    parser.add_argument("races", nargs="*")
    given = parser.parse_args()
    known = races(given.hillstrom)
    if not Path(given.hillstrom).is_file():
        parser.error(f"{given.hillstrom} is no file. Name Hillstrom's CSV first.")
    if unknown := set(given.races) - set(known):
        parser.error(f"There is no race {min(unknown)}. Choose from {', '.join(known)}.")
    if not shutil.which(PEERS_PYTHON):
        parser.error(f"{PEERS_PYTHON} is missing. Name the peers' interpreter in PEERS_PYTHON.")
    folder = Path(__file__).parent
    if failed := run({name: [sys.executable, f"{folder / name}.py", *known[name]] for name in given.races or known}):
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
