"""One outcome cannot count for two rounds, so a unit waits while an earlier window of its own is open."""

import json
from datetime import datetime, timedelta

from uplift_engine.declaration.plan import Plan
from uplift_engine.engines.base import Warehouse
from uplift_engine.project.connection import POLICY_STORE
from uplift_engine.sql import text

ENROLLED = "cohort in ('policy', 'comparator', 'exploration')"


def open_windows(warehouse: Warehouse, plan: Plan, assigned_at: datetime, policy: str | None) -> str:
    """A select of the units whose windows would overlap a round's, each with the time `until` which it is open."""
    name = plan.name
    stored = warehouse.query(f"select name, outcome from {warehouse.relation(POLICY_STORE)} where experiment = ?", name)
    frozen = {row["name"]: json.loads(row["outcome"])["window_days"] for row in stored.to_pylist() if row["outcome"]}
    today = max(outcome.window_days or 0 for outcome in plan.outcomes)
    days = {version: max(window or 0, today) for version, window in frozen.items()}
    longer = "".join(
        f" when policy_version = {text(version)} then {_later(window)}" for version, window in days.items()
    )
    ends_at, history = assigned_at + timedelta(days.get(policy, today)), warehouse.relation(f"{name}_history")
    return f"""
        select unit_id, max(ends_at) as until
        from (
            select unit_id, assigned_at, case when false then assigned_at{longer} else {_later(today)} end as ends_at
            from {history}
            where {ENROLLED} and round not in (select round from {history} where cohort = 'void')
            union all
            select cast(unit_id as text), assigned_at, {_later(today)} from {warehouse.relation(f"{name}_units")}
            where uplift_exclusion is null and round not in (select round from {history} where cohort = 'void')
        ) as earlier
        where ends_at > timestamp '{assigned_at}' and assigned_at < timestamp '{ends_at}'
        group by unit_id"""


def _later(days: int) -> str:
    return f"assigned_at + interval '{days * 24}' hour"
