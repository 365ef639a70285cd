"""A connection to a project's warehouse, outside a dbt run."""

from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager
from importlib import import_module

from uplift_engine.engines.base import Warehouse
from uplift_engine.project.dbt import Project
from uplift_engine.project.profile import credentials_of, warehouse_of

__all__ = ["POLICY_STORE", "Warehouse", "connect", "open_warehouse"]

POLICY_STORE = "uplift_policy_store"  # the table that `uplift_frozen_policies` reads


@contextmanager
def open_warehouse(project: Project, read_only: bool = False) -> Iterator[Warehouse]:
    """`read_only` shares a DuckDB file with other readers."""
    warehouse_of(project)  # its errors are clearer than dbt's
    models = {node.name: node for node in project.parse().nodes.values() if node.resource_type == "model"}
    with connect(project, read_only) as warehouse:
        warehouse.relations.update({name: node.relation_name for name, node in models.items()})
        if view := models.get("uplift_frozen_policies"):
            warehouse.relations[POLICY_STORE] = warehouse.table_at(view.database, view.schema, POLICY_STORE)
        yield warehouse


@contextmanager
def connect(project: Project, read_only: bool = False) -> Iterator[Warehouse]:
    """A connection that knows no model, and so works where dbt cannot parse the project."""
    kind = warehouse_of(project)
    engine = import_module(f"uplift_engine.engines.{kind}")
    with ExitStack() as stack:
        with chdir(project.folder):  # DuckDB's file and Spark's own catalog are relative to the working folder
            warehouse = stack.enter_context(engine.connect(credentials_of(project), {}, read_only))
        yield warehouse
