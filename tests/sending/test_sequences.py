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

STEPS = Counter(opt_out=4, edit=6, build=3, fail=2, stop_halfway=1, freeze=4, assign=6)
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
        self.frozen, self.rounds, self.has_list = [], 0, False
        self.as_of = NOW - timedelta(90)  # lets rounds be dated a window apart
        self.stored = {name: Counter() for name in STORES}
        (folder / "snapshots").mkdir()
        (folder / "snapshots" / "consent.sql").write_text(SNAPSHOT)
        self.opt_out()
        self.campaign.declare({"mail": DECLARED | {"audience": MAIL["audience"] | {"as_of": self.as_of}}})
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
        self.as_of = choose([None, NOW - timedelta(90)])
        changes = {
            "seed": choose([0, 1]),
            "policy": {"frozen": choose(self.frozen)} if self.frozen and choose([0, 1]) else MAIL["policy"],
            "economics": DECLARED["economics"] | choose([{}, {"budget": 60}, {"max_count": 250}]),
            "audience": MAIL["audience"] | {"as_of": self.as_of},
        }
        models = choose([{}, {"+materialized": "table"}, {"+materialized": "view", "+full_refresh": True}])
        self.campaign.declare({"mail": DECLARED | changes}, models)
        if choose([True, True, False]):
            self.build()

    def fail(self):
        users = first_tables()["users"]
        broken = self.random.choice([users.rename_columns(["key", "x"]), table(range(UNITS, 2 * UNITS), x=0.5)])
        self.campaign.load(users=broken)
        self.build(is_broken=True)
        self.campaign.load(users=users)

    def build(self, is_broken=False):
        selected = (
            "+uplift_decisions",
            "uplift_frozen_policies",
            "uplift_policy",
            *self.random.choice([(), ("--full-refresh",)]),
        )
        self.snapshotted = set(self.unticked)
        self.barred, self.has_list = self.opted_out | self.snapshotted, not is_broken
        with pytest.raises(UpliftError) if is_broken else nullcontext():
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
        at = ["--at", self.as_of + timedelta(8 * self.rounds)] if self.as_of else []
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
    for step in nights.random.sample(list(STEPS.elements()), STEPS.total()):
        print(step)
        getattr(nights, step)()
        nights.check()
    assert nights.frozen and nights.rounds
