"""Withdraws a round that was never sent, by adding a record to the history."""

from datetime import UTC, datetime

import pyarrow as pa

from uplift_engine.campaigns.assigning import FORMAT_VERSION
from uplift_engine.campaigns.publishing import publish_void
from uplift_engine.declaration.plan import Plan
from uplift_engine.errors import UpliftError
from uplift_engine.files.exporting import withdraw_exported_list
from uplift_engine.project.connection import open_warehouse
from uplift_engine.project.dbt import Project


def void_round(project: Project, plan: Plan, name: str) -> None:
    """It leaves no list: the next run makes one, from the rounds that stand."""
    with open_warehouse(project) as warehouse:
        history = warehouse.relation(f"{plan.name}_history")
        recorded = f"select distinct round, assigned_at, cohort = 'void' as is_void from {history} order by assigned_at"
        rounds = warehouse.query(recorded).to_pylist()
        if not (own := [row for row in rounds if row["round"] == name]):
            latest = ", ".join(dict.fromkeys(row["round"] for row in rounds[-5:])) or "none"
            raise UpliftError(f"{plan.name} has no round {name!r}. Its latest are: {latest}.")
        if any(row["is_void"] for row in own):
            raise UpliftError(f"The round {name!r} of {plan.name} is void already.")
        record = {
            "round": name,
            "assigned_at": own[0]["assigned_at"],
            "cohort": "void",
            "format_version": FORMAT_VERSION,
        }
        record["as_of"] = datetime.now(UTC).replace(tzinfo=None)
        schema = pa.schema(warehouse.query(f"select {', '.join(record)} from {history} limit 0").schema)
        warehouse.register("uplift_void", pa.Table.from_pylist([record], schema))
        with warehouse.transaction(history):
            withdraw_exported_list(project)
            warehouse.truncate(warehouse.relation(f"{plan.name}_decisions"))
            warehouse.extend(history, "uplift_void", list(record))
    publish_void(project, plan.name)
