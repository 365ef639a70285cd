"""A list stands only after a run that finished. dbt's hooks see to that within a run, and these around it."""

from collections.abc import Collection
from contextlib import suppress

from uplift_engine.engines.base import NotBuilt, Warehouse
from uplift_engine.project.connection import connect, last_recorded
from uplift_engine.project.dbt import Project


def has_finished(warehouse: Warehouse, experiment: str) -> bool:
    """Whether the last run left a list, or passed its checks and had nothing to decide yet."""
    table = warehouse.relation(f"{experiment}_checks")
    checks = warehouse.query(f"select check_name, status from {table} where check_name is not null").to_pylist()
    if not checks or any(check["status"] == "fail" for check in checks):
        return False
    is_waiting = any(check["status"] == "pending" for check in checks)
    if is_waiting or {"check_name": "training_units", "status": "warn"} in checks:
        return True
    listed, audience = (f"{experiment}_{step}" for step in ("decisions", "audience"))
    return _has_rows(warehouse, listed) or (audience in warehouse.relations and not _has_rows(warehouse, audience))


def _has_rows(warehouse: Warehouse, model: str) -> bool:
    return len(warehouse.query(f"select 1 as found from {warehouse.relation(model)} limit 1")) > 0


def withdraw_lists(project: Project, experiments: Collection[str] | None = None) -> None:
    """Empties these experiments' lists, or all. It finds them where the last run recorded them, without dbt."""
    with connect(project) as warehouse:
        for name, locations in last_recorded(project, warehouse, "locations").items():
            if experiments is None or name in experiments:
                for location in filter(None, map(locations.get, ("decisions", "copied_decisions"))):
                    _empty(warehouse, warehouse.table_at(**location))


def _empty(warehouse: Warehouse, table: str) -> None:
    with suppress(NotBuilt):
        warehouse.query(f"select 1 as found from {table} limit 0")
        with warehouse.transaction(table):
            warehouse.truncate(table)
