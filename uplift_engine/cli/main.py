"""The commands, and the one place where a failure becomes a message and an exit code."""

import atexit
import gc
import logging
import sys
from collections.abc import Callable
from io import TextIOWrapper
from typing import Any

import typer

from uplift_engine import __version__
from uplift_engine.cli import analysis, decisions, planning, projects, publishing
from uplift_engine.errors import UpliftError

app = typer.Typer(
    help=f"Uplift engine {__version__}: whom to treat, with what, and how sure that is.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_COMMANDS: list[Callable[..., None]] = [
    *(projects.demo, analysis.analyze, projects.init, projects.sync, projects.build),
    *(publishing.report, publishing.status, publishing.export),
    *(planning.plan, decisions.freeze, decisions.assign, decisions.void, decisions.carry),
]
for command in _COMMANDS:
    app.command()(command)


def _unless_of_a_file(ignored: Any) -> None:
    if not isinstance(ignored.exc_value, OSError):
        sys.__unraisablehook__(ignored)


def run() -> None:
    gc.set_threshold(2_000_000)  # importing dbt and parsing make a million objects, nearly all of which live on
    atexit.register(gc.freeze)  # and need no last collection
    logging.raiseExceptions = False  # on a full disk, each line of dbt's log would print a traceback
    sys.unraisablehook = _unless_of_a_file  # and so would closing it
    if isinstance(sys.stdout, TextIOWrapper):  # an arm's name may have letters that the terminal lacks
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except Exception as error:
        import duckdb

        from uplift_engine.project.dbt import explain

        if not isinstance(error, UpliftError | OSError | duckdb.Error):
            raise
        sys.exit(f"Error: {explain(str(error))}")
