"""The dbt project that `uplift analyze` keeps for its files. Each file is a source table of its own experiment."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import yaml

from uplift_engine.declaration.plan import Plan
from uplift_engine.errors import UpliftError
from uplift_engine.files.loading import SCHEMA, Files, load_files, most_columns
from uplift_engine.files.profile import duckdb_settings, is_ours, write_profile
from uplift_engine.project.dbt import Project
from uplift_engine.project.generated_files import require_untouched, write_signed
from uplift_engine.project.install import create_project, install_package
from uplift_engine.project.sync import read_declarations
from uplift_engine.sql import text

_SOURCES = "models/files.yml"
_MEND = "Choose another folder with --dir, or run `uplift build` to build this one as it is."


def checked_plan(name: str, declared: dict[str, Any]) -> Plan:
    if (declarations := read_declarations({"experiments": {name: declared}})).problems:
        raise UpliftError("\n".join(declarations.problems))
    return declarations.plans[name]


@contextmanager
def file_project(
    folder: Path, name: str, declared: dict[str, Any], files: Files, memory: str | None
) -> Iterator[tuple[Project, bool]]:
    """Loads the file and declares it, and says whether the project is new.

    Until the block ends, no other analysis can put its file in this one's place.
    """
    checked_plan(name, declared)
    _require_own(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with _connect(folder / ".lock.duckdb"):  # DuckDB's lock names its holder, and ends with the process
        experiments = _earlier(folder) | {name: declared}
        with _connect(folder / "warehouse.duckdb") as connection:
            settings = duckdb_settings(memory, max(len(files.roles), most_columns(connection)))
            for setting, value in settings.items():
                connection.execute(f"set {setting} = {text(str(value))}")
            is_new = len(experiments) == 1 and not connection.execute("show tables").fetchall()
            load = partial(load_files, connection, files, name)
            load() if is_new else _while_dbt_loads(connection, load)
        write_profile(folder / "profiles.yml", settings)
        create_project(folder, experiments, _MEND)
        inputs = (each[key] for each in experiments.values() for key in ("assignments", "audience") if key in each)
        tables = {"sources": [{"name": SCHEMA, "tables": [{"name": each["source"][-1]} for each in inputs]}]}
        write_signed({folder / _SOURCES: yaml.safe_dump(tables)}, _MEND)
        project = Project(folder)
        install_package(project)
        yield project, is_new


def _while_dbt_loads(connection: duckdb.DuckDBPyConnection, work: Callable[[], None]) -> None:
    """Importing dbt takes seconds, during which DuckDB has the other cores."""
    with ThreadPoolExecutor(1) as thread:
        started = thread.submit(work)
        try:
            import_module("dbt.cli.main")
            started.result()
        except KeyboardInterrupt:
            connection.interrupt()
            raise


def _earlier(folder: Path) -> dict[str, Any]:
    return Project(folder).declared["experiments"] if (folder / "dbt_project.yml").exists() else {}


def _require_own(folder: Path) -> None:
    if "\\" in folder.resolve().as_posix():
        raise UpliftError(f"DuckDB would read the backslash in {folder.resolve()} as a slash. Choose another --dir.")
    require_untouched([folder / "dbt_project.yml", folder / _SOURCES], _MEND)
    if not is_ours(folder / "profiles.yml") or any(
        "model" in each["assignments"] for each in _earlier(folder).values()
    ):
        raise UpliftError(f"Nothing was written: {folder} holds another dbt project. Choose another folder with --dir.")


def _connect(path: Path) -> duckdb.DuckDBPyConnection:
    """Creates the file whole or not at all: DuckDB never opens one whose creation was cut short."""
    if not path.exists():
        with TemporaryDirectory(prefix=".draft", dir=path.parent) as drafts:
            duckdb.connect(draft := Path(drafts) / path.name).close()
            if not path.exists():
                draft.rename(path)
    return duckdb.connect(path)
