"""Runs a Python step beside the warehouse: it reads copies in a DuckDB of its own, and its rows are written back."""

from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

import duckdb

from uplift_engine.errors import UpliftError
from uplift_engine.warehouse.engines.base import NotBuilt, Warehouse
from uplift_engine.warehouse.extract import as_frame
from uplift_engine.warehouse.steps.step import Step

MOST_ROWS_IN_DRIVER = 1_000_000


def run_outside(warehouse: Warehouse, experiment: str, step: Step) -> None:
    assert step.function
    with TemporaryDirectory() as folder, duckdb.connect(Path(folder) / "copies.duckdb") as session:

        def copied(name: str) -> Any:
            relation = warehouse.relation(f"{experiment}_{name}")
            if step.name == "model" and name == "frame":  # training asks only for counts and the bounded extract
                return lambda sql: warehouse.query(as_frame(f"select * from {relation}", sql))
            if name in ("frame", "audience", "observed"):
                mend = f"{experiment}_{step.name} needs them. Narrow them with `where`, or use DuckDB or PostgreSQL."
                require_room_in_driver(warehouse, relation, mend)
            newest = f"where model_version = (select max(model_version) from {relation})" if name == "model" else ""
            session.from_arrow(warehouse.stream(f"select * from {relation} {newest}")).create(f"copy_of_{name}")
            return session.table(f"copy_of_{name}")

        dbt = SimpleNamespace(this="copy_of_model", is_incremental=step.name == "model")
        if dbt.is_incremental:
            try:
                copied("model")
            except NotBuilt:
                dbt.is_incremental = False
        rows = resolve_name(step.function)(session, dbt, **{name: copied(name) for name in step.reads})
        warehouse.write(warehouse.relation(f"{experiment}_{step.name}"), rows, replace=step.name != "model")


def require_room_in_driver(warehouse: Warehouse, relation: str, mend: str) -> None:
    if warehouse.dialect != "spark":
        return
    rows = warehouse.query(f"select count(*) as n from {relation}")["n"][0].as_py()
    if rows > MOST_ROWS_IN_DRIVER:
        raise UpliftError(
            f"All {rows:,} rows of {relation} would pass through Spark's driver, which takes up to "
            f"{MOST_ROWS_IN_DRIVER:,}. {mend}"
        )
