"""Thirty days of two triggered campaigns under a contact cap, from a pilot to a retrained policy."""

import pandas as pd
import pytest

from tests.programme.shop import Programme, campaign

pytestmark = pytest.mark.slow

NAMES = ("cart", "browse")
FREEZES = {6: "v1", 27: "v2"}
SENDING_DAYS = [0, 1, 2, 6, 7, 13, 20, 21, 27, 28, 29]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    shop, policy, rounds = (
        Programme(tmp_path_factory.mktemp("month"), {name: campaign(name) for name in NAMES}),
        None,
        [],
    )
    for day in range(30):
        shop.begin(day)
        if day in SENDING_DAYS:
            shop.command("build")
            for name in NAMES if day in FREEZES else ():
                shop.command("freeze", "--experiment", name, "--name", policy := FREEZES[day])
            for name in NAMES:
                shop.assign(name, *(["--policy", policy] if policy else ["--pilot"]))
        sent = shop.send()
        rounds.append(sent.assign(day=day, has_opted_out=sent.id.isin(shop.opt_outs.id)))
    shop.sent = pd.concat(rounds, ignore_index=True)
    return shop


def test_both_campaigns_go_out_on_every_sending_day(shop):
    assert set(zip(shop.sent.day, shop.sent.experiment, strict=True)) == {(d, n) for d in SENDING_DAYS for n in NAMES}


def test_nobody_is_contacted_twice_in_a_round(shop):
    assert not shop.sent.duplicated(["day", "id"]).any()


def test_nobody_is_contacted_after_opting_out(shop):
    assert not shop.sent.has_opted_out.any()


def test_nobody_is_contacted_within_their_own_window(shop):
    assert shop.sent.groupby(["experiment", "id"]).day.diff().min() >= 2
    assert {"window_open", "contact_cap"} <= set(shop.query("select distinct cohort from uplift_history").cohort)


def test_each_campaign_ends_up_with_those_whom_it_moves(shop):
    latest = shop.sent[shop.sent.day >= 27].merge(shop.customers, on="id").groupby("experiment").x.mean()
    assert latest["cart"] > 0.65 > 0.35 > latest["browse"]


def test_the_second_policy_rests_on_a_later_model(shop):
    versions = shop.query(
        "select min(model_version) as version from uplift_frozen_policies group by name order by name"
    )
    assert versions.version[0] < versions.version[1]
