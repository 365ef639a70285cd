"""Runs commands as processes of their own, forked from one that has done the imports."""

import multiprocessing
import os
import sys
import threading
from dataclasses import dataclass
from functools import wraps
from itertools import count
from pathlib import Path
from signal import SIGKILL
from tempfile import TemporaryDirectory

import duckdb

from uplift_engine.cli.main import run

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [
        __name__,
        "dbt.cli.main",
        "dbt.adapters.duckdb",
        "uplift_engine.cli.building",
        "uplift_engine.learners.training",
        "lightgbm",
    ]
)
_STEPS = [*((duckdb.DuckDBPyConnection, name) for name in ("execute", "commit", "close")), (Path, "replace")]


@dataclass(frozen=True)
class Kill:
    """A signal, `delay` seconds after the start of a step: a statement, or a file put in its place."""

    step: int
    delay: float = 0
    signal: int = SIGKILL


@dataclass(frozen=True)
class Ended:
    code: int
    printed: str
    steps: list[str]


class Command:
    def __init__(self, *arguments, kill=None):
        self._notes = TemporaryDirectory()
        self._process = _FORKS.Process(target=_main, args=(list(map(str, arguments)), kill, Path(self._notes.name)))
        self._process.start()

    def wait(self):
        self._process.join()
        with self._notes as notes:
            printed, steps = (Path(notes, name).read_text() for name in ("printed", "steps"))
        return Ended(self._process.exitcode, printed, steps.split("\0")[:-1])


def _main(arguments, kill, notes):
    printed, steps, taken = (notes / "printed").open("w"), (notes / "steps").open("wb", buffering=0), count()
    for stream in (sys.stdout, sys.stderr):
        os.dup2(printed.fileno(), stream.fileno())

    def counted(method):
        @wraps(method)
        def step(self, *values, **options):
            if kill and next(taken) == kill.step:
                timer = threading.Timer(kill.delay, os.kill, (os.getpid(), kill.signal))
                timer.start()
                timer.join(None if kill.delay == 0 else 0)
            steps.write(f"{method.__name__} {str(values[0])[:400] if values else ''}\0".encode())
            return method(self, *values, **options)

        return step

    for owner, name in _STEPS:
        setattr(owner, name, counted(getattr(owner, name)))
    sys.argv = ["uplift", *arguments]
    run()
