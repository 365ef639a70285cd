"""A connection to a project's warehouse, outside a dbt run."""

from collections.abc import Iterator
from contextlib import chdir, closing, contextmanager
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from uplift_engine.errors import UpliftError
from uplift_engine.warehouse.project import Project


@dataclass(frozen=True)
class Warehouse:
    connection: duckdb.DuckDBPyConnection
    relations: dict[str, str]  # each model's name, and its relation as SQL

    def relation(self, name: str) -> str:
        if name not in self.relations:
            raise UpliftError(f"The project has no model {name}. Declare the experiment, then run `uplift build`.")
        return self.relations[name]

    def query(self, sql: str, *parameters: Any) -> pa.Table:
        try:
            return self.connection.sql(sql, params=parameters).to_arrow_table()
        except duckdb.CatalogException as error:
            raise UpliftError(f"{str(error).splitlines()[0]} Run `uplift build` first.") from None

    def read(self, name: str, experiment: str) -> pa.Table:
        """One experiment's rows of a shared relation."""
        return self.query(f"select * from {self.relation(name)} where experiment = ?", experiment)


@contextmanager
def open_warehouse(project: Project, read_only: bool = False) -> Iterator[Warehouse]:
    """`read_only` shares the file with other readers."""
    from dbt.adapters.duckdb.environments import Environment
    from dbt.config.runtime import load_profile

    models = [node for node in project.parse().nodes.values() if node.resource_type == "model"]
    with chdir(project.folder):
        credentials = load_profile(str(project.folder), {}, target_override=project.target).credentials
        if credentials.type != "duckdb":
            raise UpliftError(f"The profile's warehouse is {credentials.type}, but the engine runs on DuckDB.")
        reader = copy(credentials)
        if read_only and Path(credentials.path).is_file():
            reader.config_options = {**(credentials.config_options or {}), "access_mode": "READ_ONLY"}
        try:
            connection = Environment.initialize_db(reader)
        except duckdb.ConnectionException:  # this process, such as a notebook, has the file open for writing
            connection = Environment.initialize_db(credentials)
    with closing(connection):
        cursor = Environment.initialize_cursor(credentials, connection.cursor())
        yield Warehouse(cursor, {node.name: node.relation_name for node in models})
