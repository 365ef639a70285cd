"""Builds dbt projects from tables in memory."""

import subprocess
import sys
from pathlib import Path

import duckdb
import pytest
import yaml
from typer.testing import CliRunner

from uplift_engine import UpliftError
from uplift_engine.api.analysis_results import Analysis
from uplift_engine.cli.main import app
from uplift_engine.files.project import checked_plan
from uplift_engine.project.dbt import Project
from uplift_engine.project.direct import DirectBuild
from uplift_engine.project.install import create_project, install_package
from uplift_engine.project.sync import read_declarations, write_stubs

SHARED_DATA = Path(__file__).parents[3] / "shared" / "data"


def public_data(name):
    if not (SHARED_DATA / name).exists():
        pytest.skip(f"{name} is not in ../shared/data")
    return SHARED_DATA / name


def uplift(*arguments):
    """Runs a command in this process and returns what it printed. A failure raises its UpliftError."""
    result = CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def installed(folder, *packages):
    """A folder with these packages, for a process that has it on its path."""
    command = [Path(sys.executable).with_name("uv"), "pip", "install", "--quiet", "--python", sys.executable]
    subprocess.run([*command, "--target", folder / "packages", *packages], check=True)
    return folder / "packages"


def query(folder, sql, *parameters):
    with duckdb.connect(Path(folder) / "warehouse.duckdb") as connection:
        return connection.execute(sql, parameters).df()


def unbuilt(declared, **tables):
    """One experiment on the sources `raw.<name>`. A relation is built, without dbt, when it is first asked for."""
    connection = duckdb.connect().execute("create schema raw")
    for name, table in tables.items():
        connection.from_df(table).create(f"raw.{name}")
    return DirectBuild(connection, checked_plan("test", declared))


def in_memory(declared, **tables):
    """Builds all of it, and gives what `uplift_engine.analyze` gives."""
    relations = unbuilt(declared, **tables)
    relations.build()
    return Analysis(relations)


class Shop:
    """A project whose tables are the sources `raw.<name>`. Pass pandas or Arrow tables, or SQL."""

    def __init__(self, folder, experiments, **tables):
        self.folder, self.tables = Path(folder), set()
        self.declare(experiments)
        self.load(**tables)

    def declare(self, experiments):
        create_project(self.folder, experiments, mend="")
        self.project = Project(self.folder)
        install_package(self.project)
        declarations = read_declarations(self.project.declared)
        if declarations.problems:
            raise declarations.error()
        write_stubs(self.project, declarations)

    def load(self, **tables):
        with duckdb.connect(self.folder / "warehouse.duckdb") as connection:
            connection.execute("create schema if not exists raw")
            for name, table in tables.items():
                if not isinstance(table, str):
                    connection.register("given", table)
                connection.execute(
                    f"create or replace table raw.{name} as {table if isinstance(table, str) else 'from given'}"
                )
        if set(tables) - self.tables:
            self.tables |= set(tables)
            sources = {"sources": [{"name": "raw", "tables": [{"name": name} for name in sorted(self.tables)]}]}
            (self.folder / "models" / "raw.yml").write_text(yaml.safe_dump(sources))
            self.project = Project(self.folder)

    def run(self, *arguments):
        """`dbt run`. The project is parsed once until it changes, so further runs are quick."""
        self.project.run(*arguments)
        return self

    def failure(self, *arguments):
        with pytest.raises(UpliftError) as stopped:
            self.run(*arguments)
        return str(stopped.value)

    def query(self, sql, *parameters):
        return query(self.folder, sql, *parameters)

    def checks(self, experiment):
        return self.query(f"from {experiment}_checks where part = 'checks'").set_index("check_name")
