"""A simulated campaign whose model, frozen policy and history, in format 1, are in stored/.

They must open in every release, so never write those files again. `expected_*` is what 0.1.0 made of them.
"""

from pathlib import Path

import duckdb
import pyarrow.parquet as pq

from tests.support.projects import Shop
from uplift_engine.sql import quote, text

UNITS = 1500
CAMPAIGN = {
    "assignments": {
        "model": "mail_history",
        "unit": "unit_id",
        "arm": "action",
        "at": "assigned_at",
        "round": "round",
        "probability": "probability",
        "control": "no mail",
    },
    "outcome": {"source": "raw.orders", "unit": "id", "at": "ordered_at", "measure": "any", "window_days": 7},
    "observed_until": {"source": "raw.loads", "column": "loaded_at"},
    "features": [{"source": "raw.customers", "unit": "id", "static": True, "columns": ["loyalty", "plan"]}],
    "audience": {"source": "raw.customers", "unit": "id", "as_of": "2026-01-01"},
    "learners": ["auto"],
    "retrain": "manual",
    "economics": {"value": 10, "cost": {"mail": 0.2}, "eligible": "cast(unit_id as int) % 50 <> 0"},
    "policy": {"holdout": 0.05},
}
CUSTOMERS = f"""
    select range as id, range * 37 % 100 / 100 as loyalty, if(range % 3 = 0, 'pro', 'free') as plan
    from range({UNITS})"""
# The mail helps the less loyal half and puts off the other.
ORDERS = """
    select unit_id::bigint as id, assigned_at + interval 1 day as ordered_at
    from mail_history
    where ('0x' || md5(round || unit_id)[:4])::int / 65536
        < 0.35 + if(action = 'mail', if(loyalty < 0.5, 0.5, -0.3), 0)"""
STORED = Path(__file__).with_name("stored")
STORES = ("mail_model", "uplift_frozen_policies", "mail_history")


def stored_shop(folder, **changes):
    """A project that was never built, whose warehouse holds a pilot, a model, the policy v1 and a test of it."""
    shop = Shop(folder, {"mail": CAMPAIGN | {"policy": CAMPAIGN["policy"] | {"frozen": "v1"}} | changes})
    for name in STORES:
        shop.query(f"create table {name} as from read_parquet(?)", str(STORED / f"{name}.parquet"))
    shop.load(customers=CUSTOMERS, orders=ORDERS, loads="select timestamp '2026-01-20' as loaded_at")
    return shop


def read(shop, sql):
    """Leaves the file as it is, so that a crashed run's log is still there for the next."""
    with duckdb.connect(shop.folder / "warehouse.duckdb", read_only=True) as connection:
        return connection.execute(sql).df()


def damaged_stores(shop):
    """The stores in which a row that was first stored is gone, altered or doubled."""

    def lost(name):
        path = STORED / f"{name}.parquet"
        columns = ", ".join(map(quote, pq.read_schema(path).names))
        kept = f"select {columns} from {name} group by all having count(*) = 1"
        return len(read(shop, f"from read_parquet({text(str(path))}) except ({kept})"))

    return list(filter(lost, STORES))
