"""Thirty days of two triggered campaigns under a contact cap, from a pilot to a retrained policy."""

import pandas as pd
import pytest

from tests.programme.shop import Programme, campaign

pytestmark = pytest.mark.slow

NAMES = ("cart", "browse")
FREEZES = {6: "v1", 27: "v2"}
SENDING_DAYS = [0, 1, 2, *range(6, 9), 13, 14, 20, 21, 27, 28, 29]


def test_nobody_is_contacted_twice_in_a_round_or_after_opting_out(tmp_path):
    shop, policy, rounds = Programme(tmp_path, {name: campaign(name) for name in NAMES}), None, []
    for day in range(30):
        shop.begin(day)
        if day in SENDING_DAYS:
            shop.command("build")
            for name in NAMES if day in FREEZES else ():
                shop.command("freeze", "--experiment", name, "--name", policy := FREEZES[day])
            for name in NAMES:
                shop.assign(name, *(["--policy", policy] if policy else ["--pilot"]))
        sent = shop.send()
        assert sent.id.is_unique
        assert not set(sent.id) & set(shop.opt_outs.id)
        assert set(sent.experiment) == set(NAMES if day in SENDING_DAYS else ())
        rounds.append(sent.assign(day=day, x=shop.customers.x.to_numpy()[sent.id]))

    sent = pd.concat(rounds)
    assert sent.sort_values("day").groupby(["experiment", "id"]).day.diff().min() >= 2
    latest = sent[sent.day >= 27].groupby("experiment").x.mean()
    assert latest["cart"] > 0.65 > 0.35 > latest["browse"]
    versions = shop.query(
        "select name, min(model_version) as version from uplift_frozen_policies group by 1 order by 1"
    )
    assert versions.version.is_monotonic_increasing and versions.version.is_unique
    assert {"window_open", "contact_cap"} <= set(shop.query("select distinct cohort from uplift_history").cohort)
