"""A shop with two triggered campaigns on one customer base, run by commands alone."""

import numpy as np
import pandas as pd
import yaml

from tests.support.projects import Shop, uplift

START = pd.Timestamp("2026-03-01")
RUN_DATE = "{{ var('day') }}"


def campaign(name, **changes):
    return {
        "assignments": {"model": f"{name}_history", "unit": "unit_id", "arm": "action", "at": "assigned_at"}
        | {"round": "round", "probability": "probability", "control": "none"},
        "outcome": {"source": "raw.orders", "unit": "id", "at": "ordered_at", "measure": "any", "window_days": 2},
        "observed_until": RUN_DATE,
        "features": [{"source": "raw.customers", "unit": "id", "static": True, "columns": ["x"]}],
        "attributes": [
            {"source": "raw.opt_outs", "unit": "id", "at": "opted_out_at", "aggregates": {"opt_outs": "count"}}
        ],
        "audience": {"source": f"raw.{name}_triggers", "unit": "id", "as_of": RUN_DATE},
        "economics": {"value": 10, "cost": {"mail": 1}, "eligible": "opt_outs = 0"},
        "learners": ["linear"],
        "clan": [],
        "policy": {"tree_depth": 0, "exploration": 0.2},
    } | changes


class Programme(Shop):
    """The cart mail works on a high x, and the browse mail on a low one."""

    def __init__(self, folder, experiments, customers=3_000):
        self.rng, self.day = np.random.default_rng(0), START
        self.customers = pd.DataFrame({"id": np.arange(customers), "x": self.rng.random(customers)})
        self.orders, self.opt_outs = self._orders([], START - pd.Timedelta(days=2)), pd.DataFrame()
        super().__init__(folder, experiments, customers=self.customers)
        self.redeclare(experiments)

    def redeclare(self, experiments):
        settings = yaml.safe_load((self.folder / "dbt_project.yml").read_text())
        settings["vars"]["uplift"] = {"experiments": experiments, "contact_cap": 1}
        (self.folder / "dbt_project.yml").write_text(yaml.safe_dump(settings, sort_keys=False))

    def begin(self, day):
        self.day = START + pd.Timedelta(days=day)
        leaving = pd.DataFrame({"id": self.rng.choice(self.customers.id, 10), "opted_out_at": self.day})
        self.opt_outs = pd.concat([self.opt_outs, leaving])
        self.triggers = {name: self.customers.sample(frac=0.4, random_state=self.rng) for name in ("cart", "browse")}
        triggers = {f"{name}_triggers": rows for name, rows in self.triggers.items()}
        self.load(orders=self.orders, opt_outs=self.opt_outs, **triggers)

    def command(self, name, *options):
        return uplift(name, self.folder, "--vars", f"day: {self.day.date()}", *options)

    def assign(self, experiment, *options):
        self.command(
            "assign", "--experiment", experiment, "--round", self.day.date(), "--at", self.day.date(), *options
        )

    def send(self):
        """Delivers the day's rounds, and lets the customers order."""
        sent = self.query(
            "select experiment, unit_id::int as id from uplift_decisions where detail = 'picked' and round = ?",
            str(self.day.date()),
        )
        self.orders = pd.concat([self.orders, self._orders(sent.groupby("experiment").id, self.day)])
        return sent

    def _orders(self, sent, day):
        x, chance = self.customers.x.to_numpy(), np.full(len(self.customers), 0.05)
        for name, ids in sent:
            chance[ids] += 0.7 * (x[ids] if name == "cart" else 1 - x[ids]) ** 3
        ids = self.customers.id[self.rng.random(len(x)) < chance]
        return pd.DataFrame({"id": ids, "ordered_at": day + pd.Timedelta(hours=6)})
