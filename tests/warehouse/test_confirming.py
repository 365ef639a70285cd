"""The whole loop: pilot, model, freeze, confirm, retrain from the history."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from tests.faults import stored_campaign
from tests.support.projects import Shop, uplift
from uplift_engine import UpliftError

pytestmark = pytest.mark.slow

UNITS = 12_000
MAIL = "it's {{ mail }}"
CAMPAIGN = stored_campaign.CAMPAIGN | {
    "features": [{"source": "raw.customers", "unit": "id", "static": True, "columns": ["loyalty", "cohort"]}],
    "learners": ["t"],
    "retrain": "auto",
    "economics": stored_campaign.CAMPAIGN["economics"] | {"cost": {MAIL: 0.2}},
}
DECIDING = ("--select", "+uplift_decisions", "+uplift_confirmation", "+uplift_policy", "uplift_frozen_policies")


def true_effect(loyalty):
    return np.where(loyalty < 0.5, 0.25, -0.15)


def let_time_pass(shop, customers, until):
    """Customers answer all that the history says they were sent."""
    sent = shop.query("from mail_history order by assigned_at, unit_id").assign(id=lambda t: t.unit_id.astype(int))
    chance = 0.3 + (sent.action == MAIL) * true_effect(customers.loyalty[sent.id].to_numpy())
    buyers = sent[np.random.default_rng(1).random(len(sent)) < chance]
    orders = pd.DataFrame({"id": buyers.id, "ordered_at": buyers.assigned_at + pd.Timedelta(days=1)})
    shop.load(orders=orders, loads=f"select timestamp '{until}' as loaded_at")


@pytest.fixture(scope="module")
def loop(tmp_path_factory):
    rng = np.random.default_rng(0)
    customers = pd.DataFrame(
        {"id": range(UNITS), "loyalty": rng.random(UNITS), "cohort": rng.choice(["a", "b"], UNITS)}
    )
    shop = Shop(
        tmp_path_factory.mktemp("loop"),
        {"mail": CAMPAIGN},
        customers=customers,
        orders="select 0 as id, timestamp '2025-01-01' as ordered_at",
        loads="select timestamp '2026-01-01' as loaded_at",
    ).run(*DECIDING)
    seen = SimpleNamespace(shop=shop, customers=customers, pending=shop.query("from uplift_decisions"))
    uplift("assign", shop.folder, "--round", "pilot", "--pilot", "--at", "2026-01-01")
    seen.piloting = shop.query("from mail_verdict where part = 'verdict'")
    let_time_pass(shop, customers, "2026-01-10")
    shop.run(*DECIDING)
    seen.first_decisions = shop.query("from mail_decisions order by unit_id")
    uplift("freeze", shop.folder, "--name", "v1")
    seen.frozen = shop.query("from uplift_frozen_policies")
    seen.printed = uplift("assign", shop.folder, "--round", "test", "--policy", "v1", "--confirm", "--at", "2026-01-10")
    uplift("assign", shop.folder, "--round", "rollout", "--policy", "v1", "--at", "2026-01-20")
    seen.history = shop.query("from mail_history order by all")
    let_time_pass(shop, customers, "2026-01-30")
    shop.declare(
        {"mail": CAMPAIGN | {"economics": {"value": 1, "cost": 5}, "policy": {"holdout": 0.05, "frozen": "v1"}}}
    )
    shop.run(*DECIDING, "--full-refresh")
    return seen


def test_a_pending_experiment_decides_nothing_but_can_draw_its_pilot(loop):
    assert loop.pending.empty
    pilot = loop.history[loop.history["round"] == "pilot"]
    assert len(pilot) == UNITS
    assert loop.piloting.treated_units.item() == (pilot.action == MAIL).sum() and loop.piloting.profit.isna().all()
    assert set(pilot.probability[pilot.cohort == "exploration"]) == {0.5}
    assert (pilot.action[pilot.cohort == "exploration"] == MAIL).mean() == pytest.approx(0.5, abs=0.02)


def test_the_holdout_is_permanent_and_nobody_ineligible_is_treated(loop):
    history = loop.history
    assert len(set(history[history.cohort == "holdout"].groupby("round").unit_id.agg(frozenset))) == 1
    assert (history.cohort == "holdout").mean() == pytest.approx(0.05, abs=0.01)
    spared = history[(history.cohort == "holdout") | (history.unit_id.astype(int) % 50 == 0)]
    assert set(zip(spared.action, spared.probability, strict=True)) == {("no mail", 1.0)}
    held_out = loop.first_decisions.unit_id[loop.first_decisions.reason == "holdout"]
    assert set(held_out.astype(str)) == set(history.unit_id[history.cohort == "holdout"])


def test_the_history_holds_the_features_of_the_moment(loop):
    known = loop.customers.loc[loop.history.unit_id.astype(int)]
    assert list(loop.history.loyalty) == list(known.loyalty)
    assert list(loop.history.cohort_feature) == list(known.cohort)


def test_the_readout_confirms_the_policy_and_covers_the_truth(loop):
    assert "80% power takes" in loop.printed
    readout = loop.shop.query("from uplift_confirmation").set_index("scope")
    assert set(readout.status) == {"confirmed"}
    tested = loop.history.query("round == 'test' and cohort in ('policy', 'comparator')")
    change = (tested.policy_action == MAIL).astype(int) - (tested.comparator_action == MAIL)
    profit = change * (10 * true_effect(tested.loyalty) - 0.2)
    for scope, truth in {"overall": profit.mean(), "differing": profit[change != 0].mean()}.items():
        assert readout.profit_low[scope] < truth < readout.profit_high[scope]


def test_the_next_model_learns_from_the_randomised_rows_clustered_by_unit(loop):
    frame = loop.shop.query("from mail_frame")
    assert len(frame) == loop.history.is_trainable.sum() == (loop.history.probability < 1).sum()
    assert (frame.cluster_id == frame.unit_id).all()
    assert loop.shop.query("select max(model_version) as version from mail_model").version[0] == 2
    blanket = loop.shop.query("from uplift_policy where kind = 'all'").iloc[0]
    assert blanket.effect_per_unit_low < 0.05 < blanket.effect_per_unit_high


def test_retraining_new_economics_and_a_full_refresh_alter_nothing_stored(loop):
    pd.testing.assert_frame_equal(loop.shop.query("from uplift_frozen_policies"), loop.frozen)
    pd.testing.assert_frame_equal(loop.shop.query("from mail_history order by all"), loop.history)
    assert list(loop.shop.query("from uplift_policy where is_recommended").policy) == ["none"]
    decisions = loop.shop.query("from mail_decisions order by unit_id")
    assert set(decisions.policy_version) == {"v1"}
    same = ["unit_id", "action", "reason", "expected_uplift", "cost"]
    pd.testing.assert_frame_equal(decisions[same], loop.first_decisions[same])
    assert 0.35 < (decisions.action == MAIL).mean() < 0.6


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["freeze", "--name", "v1"], "already has a frozen policy"),
        (["freeze", "--name", "v'2"], "is no name"),
        (["freeze", "--name", "v2", "--policy", "best"], "Choose from all:"),
        (["assign", "--round", "test"], "already in mail_history"),
        (["assign", "--round", "next", "--policy", "v9"], "Choose from v1"),
        (["assign", "--round", "next", "--at", "2025-12-31"], "--at must lie between"),
        (["assign", "--round", "next", "--at", "2026-01-26"], "window is open until 2026-01-27"),
        (["assign", "--round", "next", "--pilot", "--confirm"], "A pilot follows no policy"),
    ],
)
def test_what_cannot_be_done_is_refused_with_its_mend(loop, arguments, message):
    with pytest.raises(UpliftError, match=message):
        uplift(arguments[0], loop.shop.folder, *arguments[1:])
