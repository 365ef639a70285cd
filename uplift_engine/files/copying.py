"""Only DuckDB writes files, so the shared relations of another warehouse are exported from a copy."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import yaml

from uplift_engine.engines.base import NotBuilt, Warehouse
from uplift_engine.engines.engine import Engine
from uplift_engine.errors import UpliftError
from uplift_engine.project.connection import open_warehouse
from uplift_engine.project.dbt import Project, read_yaml
from uplift_engine.project.install import create_project, install_package
from uplift_engine.project.profile import engine_of, target_of


@contextmanager
def on_duckdb(project: Project, names: Sequence[str] | None) -> Iterator[Project]:
    """A project on DuckDB that holds these shared relations, or all, and whose target has the same name."""
    if (engine := engine_of(project)).runs_python:
        yield project
        return
    shared = [node.name for node in project.models if node.package_name == "uplift"]
    with TemporaryDirectory() as folder:
        copy = Project(Path(folder), target_of(project))
        create_project(copy.folder, {}, mend="")
        install_package(copy)
        [(name, profile)] = read_yaml(copy.folder / "profiles.yml").items()
        profile["outputs"] = {copy.target: profile["outputs"][profile["target"]]}
        (copy.folder / "profiles.yml").write_text(yaml.safe_dump({name: profile}), encoding="utf-8")
        with open_warehouse(project) as warehouse, duckdb.connect(copy.folder / "warehouse.duckdb") as local:
            for name in set(shared).intersection(names or shared):
                with suppress(NotBuilt):
                    _require_room(engine, warehouse, warehouse.relation(name))
                    local.from_arrow(warehouse.stream(f"select * from {warehouse.relation(name)}")).create(name)
        yield copy


def _require_room(engine: Engine, warehouse: Warehouse, relation: str) -> None:
    if (most := engine.most_rows_read) is None:
        return
    if (rows := warehouse.query(f"select count(*) as n from {relation}")["n"][0].as_py()) > most:
        raise UpliftError(
            f"All {rows:,} rows of {relation} would pass through {engine.title}'s driver, which takes up to "
            f"{most:,}. Export the other relations with --relation, and read this one in {engine.title}."
        )
