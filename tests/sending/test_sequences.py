"""Whatever the order of builds, edits, failures, freezes and rounds: stored rows only grow, and opt-outs hold."""

import random
from collections import Counter
from contextlib import nullcontext, suppress
from datetime import timedelta

import pytest

from tests.engines.shops import DUCKDB
from tests.sending.campaign import EVERYONE, MAIL, NOW, OPT_OUTS, UNITS, Campaign, first_tables, table
from uplift_engine import UpliftError

pytestmark = pytest.mark.slow

STEPS = 36
SNAPSHOT = """{% snapshot consent %}{{ config(unique_key='id', strategy='check', check_cols=['ok']) }}
select * from {{ source('raw', 'preferences') }}{% endsnapshot %}"""
DECLARED = MAIL | {
    "features": [{"source": "raw.users", "unit": "id", "static": True, "columns": ["x"]}],
    "attributes": [OPT_OUTS, {"model": "consent", "unit": "id", "valid_from": "dbt_valid_from", "columns": ["ok"]}],
    "learners": ["linear"],
    "economics": MAIL["economics"] | {"eligible": "opt_outs = 0 and ok"},
}
STORES = ("mail_model", "mail_history", "uplift_frozen_policies")


class Nights:
    """Each public method is a step. `barred` have opted out where a run or a round could see it."""

    def __init__(self, folder, seed):
        self.random, self.campaign = random.Random(seed), Campaign(folder, DUCKDB)
        self.opted_out, self.unticked, self.snapshotted, self.barred = set(), set(), set(), set()
        self.frozen, self.rounds, self.is_broken, self.has_list = [], 0, False, False
        self.stored = {name: Counter() for name in STORES}
        (folder / "snapshots").mkdir()
        (folder / "snapshots" / "consent.sql").write_text(SNAPSHOT)
        self.opt_out()
        self.edit()
        self.build()

    def opt_out(self):
        self.opted_out |= set(self.random.sample(range(UNITS), 10))
        self.unticked |= set(self.random.sample(range(UNITS), 10))
        self.campaign.load(
            opt_outs=table(self.opted_out, opted_out_on=NOW.date()),
            preferences=table(range(UNITS), ok=[unit not in self.unticked for unit in range(UNITS)]),
        )

    def edit(self):
        choose = self.random.choice
        changes = {
            "seed": choose([0, 1]),
            "policy": {"frozen": choose(self.frozen)} if self.frozen and choose([0, 1]) else MAIL["policy"],
            "economics": DECLARED["economics"] | choose([{}, {"budget": 60}, {"max_count": 250}]),
            "audience": MAIL["audience"] | {"as_of": choose([None, NOW - timedelta(90), NOW - timedelta(90)])},
        }
        models = choose([{}, {"+materialized": "table"}, {"+materialized": "view", "+full_refresh": True}])
        self.campaign.declare({"mail": DECLARED | changes}, models)

    def break_or_mend(self):
        self.is_broken = not self.is_broken
        users = first_tables()["users"]
        broken = self.random.choice([users.rename_columns(["key", "x"]), table(range(UNITS, 2 * UNITS), x=0.5)])
        self.campaign.load(users=broken if self.is_broken else users)

    def build(self):
        selected = (
            "+uplift_decisions",
            "uplift_frozen_policies",
            "uplift_policy",
            *self.random.choice([(), ("--full-refresh",)]),
        )
        self.snapshotted = set(self.unticked)
        self.barred, self.has_list = self.opted_out | self.snapshotted, not self.is_broken
        with pytest.raises(UpliftError) if self.is_broken else nullcontext():
            self.campaign.project.invoke("build", "--exclude-resource-type", "test", "--select", *selected)
        assert bool(self.campaign.picked()) == self.has_list

    def stop_halfway(self):
        with suppress(UpliftError):
            self.campaign.project.run("--select", self.random.choice(["+mail_spec", "+mail_audience", "+mail_frame"]))
        self.has_list = False

    def freeze(self):
        with suppress(UpliftError):
            self.campaign.command("freeze", "--name", name := f"v{len(self.frozen)}", "--policy", "all:mail")
            self.frozen.append(name)
            assert self.has_list

    def assign(self):
        kinds = [["--pilot"], *(["--policy", name, "--confirm"] for name in self.frozen)]
        at = self.random.choice([[], *[["--at", NOW - timedelta(80 - 8 * self.rounds)]] * 3])
        with suppress(UpliftError):
            self.campaign.command("assign", "--round", self.rounds, "--size", 200, *self.random.choice(kinds), *at)
            drawn, self.barred = self.campaign.drawn(self.rounds), self.opted_out | self.snapshotted
            self.rounds += 1
            assert self.has_list
            assert self.campaign.picked() == drawn <= EVERYONE - self.barred

    def check(self):
        assert self.campaign.picked() == self.campaign.exported()
        assert self.campaign.picked() <= (EVERYONE - self.barred if self.has_list else set())
        for name, before in self.stored.items():
            rows = self.campaign.rows(name).iloc[:, :9]  # a history gains columns
            self.stored[name] = Counter(map(repr, rows.astype(object).where(rows.notna(), None).values.tolist()))
            assert before <= self.stored[name]


@pytest.mark.parametrize("seed", [0, 1])
def test_stored_rows_only_grow_and_nobody_ineligible_is_listed_or_drawn(tmp_path_factory, seed):
    nights = Nights(tmp_path_factory.mktemp("sequence"), seed)
    for _ in range(STEPS):
        needs_care = nights.is_broken or not nights.has_list
        weights = {"opt_out": 2, "edit": 1, "stop_halfway": 0.5, "freeze": 2, "assign": 3}
        weights |= {"break_or_mend": 3 if nights.is_broken else 1, "build": 6 if needs_care else 3}
        [step] = nights.random.choices(list(weights), list(weights.values()))
        print(step)
        getattr(nights, step)()
        nights.check()
    assert nights.frozen and nights.rounds
