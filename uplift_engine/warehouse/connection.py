"""A connection to a project's warehouse, outside a dbt run."""

from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager
from importlib import import_module

from uplift_engine.warehouse.engines.base import Warehouse
from uplift_engine.warehouse.engines.profile import credentials_of, warehouse_of
from uplift_engine.warehouse.project import Project

__all__ = ["Warehouse", "open_warehouse"]


@contextmanager
def open_warehouse(project: Project, read_only: bool = False) -> Iterator[Warehouse]:
    """`read_only` shares a DuckDB file with other readers."""
    kind = warehouse_of(project)
    engine = import_module(f"uplift_engine.warehouse.engines.{'local' if kind == 'duckdb' else kind}")
    nodes = project.parse().nodes.values()
    relations = {node.name: node.relation_name for node in nodes if node.resource_type == "model"}
    with ExitStack() as stack:
        with chdir(project.folder):  # DuckDB's file and Spark's own catalog are relative to the working folder
            warehouse = stack.enter_context(engine.connect(credentials_of(project), relations, read_only))
        yield warehouse
