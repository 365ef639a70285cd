"""A connection to a project's warehouse, outside a dbt run."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager, suppress
from importlib import import_module
from typing import Any

from uplift_engine.engines.base import NotBuilt, Warehouse
from uplift_engine.project.dbt import Project
from uplift_engine.project.profile import credentials_of, target_of, warehouse_of

POLICY_STORE = "uplift_policy_store"  # the table that `uplift_frozen_policies` reads


@contextmanager
def open_warehouse(project: Project, read_only: bool = False) -> Iterator[Warehouse]:
    """`read_only` shares a DuckDB file with other readers."""
    warehouse_of(project)  # its errors are clearer than dbt's
    models = {node.name: node for node in project.models}
    with connect(project, read_only) as warehouse:
        warehouse.relations.update({name: node.relation_name for name, node in models.items()})
        if view := models.get("uplift_frozen_policies"):
            warehouse.relations[POLICY_STORE] = warehouse.table_at(view.database, view.schema, POLICY_STORE)
        yield warehouse


@contextmanager
def connect(project: Project, read_only: bool = False) -> Iterator[Warehouse]:
    """A connection that knows no model, and so works where dbt cannot parse the project."""
    kind = warehouse_of(project)
    engine = import_module(f"uplift_engine.engines.{kind}.connection")
    with ExitStack() as stack:
        with chdir(project.folder):  # DuckDB's file and Spark's own catalog are relative to the working folder
            warehouse = stack.enter_context(engine.connect(credentials_of(project), read_only))
        yield warehouse


def last_recorded(project: Project, warehouse: Warehouse, column: str) -> dict[str, Any]:
    """What the last run wrote to `uplift_locations`: its `relations` by name, or each experiment's `locations`."""
    credentials = credentials_of(project)
    record = warehouse.table_at(credentials.database, credentials.schema, "uplift_locations")
    last = f"select {column} from {record} where project = ? and target = ? order by entry desc limit 1"
    with suppress(NotBuilt):
        for row in warehouse.query(last, project.settings.get("name"), target_of(project)).to_pylist():
            return json.loads(row[column])
    return {}
