"""A dose, and a policy with other outcomes and limits, from the freeze to the confirmation."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from tests.support.projects import Shop, uplift

pytestmark = pytest.mark.slow

UNITS = 6_000
TODAY = pd.Timestamp(datetime.now(UTC).date())
TESTED_AT, ROUND_AT = TODAY - timedelta(60), TODAY - timedelta(20)
EVENTS = {"unit": "id", "at": "at", "measure": "any", "window_days": 7}
SHARED = {
    "observed_until": str(TODAY.date()),
    "features": [{"static": True, "columns": ["x", "z"]}],
    "attributes": [{"static": True, "columns": ["country"]}],
    "audience": {"source": "raw.log", "unit": "id", "as_of": str(ROUND_AT.date())},
    "clan": [],
}
LOG = {"source": "raw.log", "unit": "id", "at": "sent_at"}
EXPERIMENTS = {
    "call": SHARED
    | {
        "assignments": LOG | {"arm": "arm", "control": "none"},
        "outcome": EVENTS | {"source": "raw.orders"},
        "other_outcomes": {"left": EVENTS | {"source": "raw.exits", "value": -10, "max_increase": 600}},
        "economics": {"value": 10, "cost": 1, "limits": [{"by": "country", "max_count": {"DE": 500}}]},
        "learners": ["linear"],
    },
    "bonus": SHARED
    | {
        "assignments": LOG | {"dose": "dose"},
        "outcome": EVENTS | {"source": "raw.visits"},
        "economics": {"value": 10, "cost": 1},
        "learners": ["dose_polynomial"],
    },
}


def events(rng, log, is_called, dose, at):
    chances = {
        "orders": 0.1 + 0.6 * is_called * log.x,
        "exits": 0.05 + 0.6 * is_called * log.z**2,
        "visits": 0.1 + 0.25 * dose * log.x,
    }
    return {
        name: pd.DataFrame({"id": log.id[rng.random(UNITS) < chance], "at": at + timedelta(1)})
        for name, chance in chances.items()
    }


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    rng = np.random.default_rng(0)
    log = pd.DataFrame({"id": range(UNITS), "x": rng.random(UNITS), "z": rng.random(UNITS), "sent_at": TESTED_AT})
    log = log.assign(
        arm=rng.choice(["none", "call"], UNITS), dose=rng.integers(0, 4, UNITS), country=rng.choice(["DE", "FR"], UNITS)
    )
    past = events(rng, log, log.arm == "call", log.dose, TESTED_AT)
    waived = {name: each | {"waive": {"events_loaded": "they come in batches"}} for name, each in EXPERIMENTS.items()}
    shop = Shop(tmp_path_factory.mktemp("freezing"), waived, log=log, **past).run()
    shop.log, shop.lists = log, shop.query("from uplift_decisions order by experiment, unit_id::int")
    for name in EXPERIMENTS:
        uplift("freeze", shop.folder, "--experiment", name, "--name", "v1")
        options = ["--round", "r1", "--policy", "v1", "--against", "none", "--at", ROUND_AT.date()]
        uplift("assign", shop.folder, "--experiment", name, *options)
    shop.calls, shop.doses = (shop.query(f"from {name}_history order by unit_id::int") for name in EXPERIMENTS)
    later = events(rng, log, shop.calls.action == "call", shop.doses.dose, ROUND_AT)
    shop.load(**{name: pd.concat([past[name], later[name]]) for name in past})
    shop.declare({name: each | {"policy": {"frozen": "v1"}} for name, each in waived.items()})
    return shop.run()


def test_the_frozen_policies_give_the_lists_that_they_gave(shop):
    lists = shop.query("from uplift_decisions order by experiment, unit_id::int")
    assert set(lists.policy_version) == {"v1"}
    assert (lists.action == shop.lists.action).mean() > 0.999
    assert "left" in shop.query("from uplift_verdict where experiment = 'call'").headline[0]


def test_a_round_keeps_to_a_groups_limit(shop):
    assert 100 < ((shop.calls.action == "call") & (shop.log.country == "DE")).sum() <= 500


def test_the_confirmation_counts_every_valued_outcome_and_each_doses_cost(shop):
    log, found = shop.log, shop.query("from uplift_confirmation where scope = 'overall'").set_index("experiment")
    dose = shop.doses.policy_action.astype(float)
    truth = {
        "call": (shop.calls.policy_action == "call") * (6 * log.x - 6 * log.z**2 - 1),
        "bonus": dose * (2.5 * log.x - 1),
    }
    for name, profits in truth.items():
        assert found.profit_low[name] < profits.mean() < found.profit_high[name]
    assert set(found.status) == {"confirmed"}
