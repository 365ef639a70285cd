"""A small mail campaign as a project on any warehouse. Its ids have 20 digits, and so fit no double and no bigint."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import yaml

from tests.support.projects import uplift
from uplift_engine.project.connection import connect, open_warehouse
from uplift_engine.project.dbt import Project

UNITS = 600
EVERYONE = set(range(UNITS))
FIRST_ID = 10**19 + 2_000_000
NOW = datetime.now(UTC).replace(tzinfo=None)
TESTED_AT = (NOW - timedelta(200)).replace(hour=9, minute=0, second=0, microsecond=0)
MAIL = {
    "assignments": {"source": "raw.log", "unit": "id", "arm": "arm", "at": "sent_at", "control": "none"},
    "outcome": {"source": "raw.orders", "unit": "id", "at": "ordered_at", "measure": "any", "window_days": 7},
    "observed_until": str(NOW.date() - timedelta(1)),
    "audience": {"source": "raw.users", "unit": "id"},
    "economics": {"value": 10, "cost": {"mail": 0.2}},
    "policy": {"follow": "all:mail"},
}
OPT_OUTS = {"source": "raw.opt_outs", "unit": "id", "at": "opted_out_on", "aggregates": {"opt_outs": "count"}}
CONSENT = {"source": "raw.consent", "unit": "id", "valid_from": "valid_from", "columns": ["opted_in"]}
_TYPES = {"id": pa.decimal128(20, 0), "opted_out_on": pa.date32(), "valid_to": pa.timestamp("us")}


def table(units, **columns):
    """A row for each of these units. A column is a list, or one value for all."""
    units = list(units)
    columns = {"id": [Decimal(FIRST_ID + int(unit)) for unit in units]} | columns
    lists = {name: each if isinstance(each, list) else [each] * len(units) for name, each in columns.items()}
    return pa.table({name: pa.array(values, _TYPES.get(name)) for name, values in lists.items()})


def units_of(ids):
    return {int(each) - FIRST_ID for each in ids}


def first_tables():
    rng = np.random.default_rng(0)
    is_mailed = rng.random(UNITS) < 0.5
    buyers = np.flatnonzero(rng.random(UNITS) < 0.2 + 0.4 * is_mailed)
    return {
        "users": table(range(UNITS), x=rng.random(UNITS).tolist()),
        "log": table(range(UNITS), arm=np.where(is_mailed, "mail", "none").tolist(), sent_at=TESTED_AT),
        "orders": table(buyers, ordered_at=TESTED_AT + timedelta(1), amount=10.0),
        "opt_outs": table([], opted_out_on=[]),
    }


class Campaign:
    def __init__(self, folder, output, **tables):
        self.folder, self.engine, self.schema, self.tables = folder, output["type"], folder.name, set()
        (folder / "models").mkdir()
        profile = {"shop": {"target": "dev", "outputs": {"dev": output | {"schema": self.schema}}}}
        (folder / "profiles.yml").write_text(yaml.safe_dump(profile))
        self.declare({}, sync=False)
        uplift("init", folder)
        self.execute(f"create schema if not exists {self.schema}_raw")
        self.load(**first_tables() | tables)

    def declare(self, experiments, models=None, exports=True, sync=True):
        export = {"folder": "export", "relations": ["uplift_decisions"]}
        settings = {"name": "shop", "profile": "shop", "models": models or {}}
        settings["vars"] = {"uplift": {"experiments": experiments, "export": export if exports else None}}
        (self.folder / "dbt_project.yml").write_text(yaml.safe_dump(settings, sort_keys=False))
        self.project = Project(self.folder)
        if sync:
            uplift("sync", self.folder)

    def load(self, **tables):
        with connect(self.project) as warehouse:
            for name, rows in tables.items():
                warehouse.write(f"{self.schema}_raw.{name}", rows, replace=True)
        if set(tables) - self.tables:
            self.tables |= set(tables)
            source = {"name": "raw", "schema": f"{self.schema}_raw", "tables": [{"name": n} for n in self.tables]}
            (self.folder / "models" / "raw.yml").write_text(yaml.safe_dump({"sources": [source]}))
            self.project = Project(self.folder)

    def execute(self, sql):
        with connect(self.project) as warehouse:
            if self.engine == "postgres":
                with warehouse.connection, warehouse.connection.cursor() as cursor:
                    cursor.execute(sql)
            else:
                warehouse.connection.sql(sql)

    def command(self, name, *options):
        return uplift(name, self.folder, *options)

    def rows(self, model, where="true"):
        with open_warehouse(self.project) as warehouse:
            return warehouse.query(f"select * from {warehouse.relation(model)} where {where}").to_pandas()

    def picked(self, experiment="mail"):
        return units_of(self.rows("uplift_decisions", f"detail = 'picked' and experiment = '{experiment}'").unit_id)

    def exported(self, experiment="mail"):
        rows = pq.read_table(self.folder / "export" / "uplift_decisions.parquet").to_pandas()
        return units_of(rows.unit_id[(rows.detail == "picked") & (rows.experiment == experiment)])

    def drawn(self, round_name, experiment="mail"):
        return units_of(self.rows(f"{experiment}_history", f"round = '{round_name}' and action = 'mail'").unit_id)
