"""Policies and decisions of several experiments in one dbt project."""

import numpy as np
import pandas as pd
import pytest

from tests.evaluation.data import cart_reminder
from tests.support.projects import Shop, public_data, query, uplift
from uplift_engine import UpliftError


def carts():
    units = cart_reminder().rename(columns={"s": "score"}).reset_index(names="id")
    return units.assign(arm=units.arm.map({0: "control", 1: "reminder"}), stayed=1 - units.y)


def offers(units=30_000):
    rng = np.random.default_rng(0)
    x, arm = rng.random(units), rng.choice(["control", "call", "coupon"], units)
    chance = 0.2 + (arm == "call") * 0.4 * (x - 0.3) + (arm == "coupon") * 0.3 * (0.6 - x)
    table = pd.DataFrame({"id": range(units), "x": x, "arm": arm, "y": (rng.random(units) < chance).astype(int)})
    minutes = np.where(table.id % 100 == 0, np.nan, rng.uniform(0.2, 1, units))
    return table.assign(minutes=minutes, opted_in=table.id % 10 != 1)


def experiment(table, outcome="y", **settings):
    assignments = {"source": f"raw.{table}", "unit": "id", "arm": "arm", "control": "control"}
    return {"assignments": assignments, "outcome": {"column": outcome}, **settings}


RANKED = {"scores": [{"static": True, "columns": ["score"]}]}
OFFERS = experiment(
    "offers",
    features=[{"static": True, "columns": ["x"]}],
    attributes=[{"static": True, "columns": ["minutes", "opted_in"]}],
    audience={"source": "raw.offers", "unit": "id"},
    learners=[{"name": "pair", "learner": "t"}],
    economics={
        "value": 20,
        "cost": {"Call": "minutes", "coupon": {"on_conversion": 1}},
        "budget": 5000,
        "max_share": 0.4,
        "eligible": "opted_in",
    },
    policy={"rules": {"mine": "case when x > 0.5 then 'call' end -- the loyal ones"}},
)
EXPERIMENTS = {
    "cart": experiment("cart", **RANKED),
    "churn": experiment("cart", "stayed", **RANKED, economics={"lower_is_better": True, "significant_only": True}),
    "plain": experiment("cart", economics={"value": 40, "cost": 0.05, "budget": 1000}),
    "offers": OFFERS,
}
DECIDING = ("--select", "+uplift_cuts", "+uplift_decisions", "+uplift_spend_curve", "+uplift_history", "uplift_policy")
DECIDING += ("uplift_frozen_policies",)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return Shop(tmp_path_factory.mktemp("decisions"), EXPERIMENTS, cart=carts(), offers=offers()).run(*DECIDING)


def policies(shop, name):
    return shop.query("from uplift_policy where experiment = ?", name).set_index("policy")


def test_each_experiment_recommends_one_policy_and_decides_once_for_each_unit(shop):
    assert shop.query(
        "select experiment from uplift_policy where is_recommended order by 1"
    ).experiment.tolist() == sorted(EXPERIMENTS)
    counts = shop.query(
        "select count(*) as n, count(distinct unit_id) as ids from uplift_decisions group by experiment"
    )
    assert sorted(counts.n) == sorted(counts.ids) == [30_000, 100_000, 100_000, 100_000]


def test_a_brought_ranking_is_valued_on_all_units_and_spares_the_units_it_harms(shop):
    cart = policies(shop, "cart")
    assert set(cart.index) == {"none", "all:reminder", "targeted"}
    assert cart.n_units.iloc[0] == 100_000
    assert 0.49 < cart.share_treated["targeted"] < 0.76
    assert cart.effect_per_unit_low["targeted"] < 0.011 < cart.effect_per_unit_high["targeted"]
    assert "only a confirmation experiment proves it" in cart.recommendation.iloc[0]


def test_the_cart_reminder_peaks_at_three_quarters_and_the_evidence_supports_half(shop):
    cuts = shop.query(
        "select experiment, peak_share, supported_share from uplift_cuts where arm = 'reminder' order by 1"
    )
    assert cuts.to_numpy().tolist() == [["cart", 0.75, 0.5], ["churn", 0.75, 0.5]]


def test_where_lower_is_better_only_the_significant_half_is_treated(shop):
    treated = shop.query("select score from churn_decisions join raw.cart on id = unit_id where action = 'reminder'")
    assert treated.score.value_counts().to_dict() == {3: 25_000, 4: 25_000}
    targeted = policies(shop, "churn").loc["targeted"]
    assert targeted.profit_per_unit == pytest.approx(-targeted.effect_per_unit)


def test_without_a_score_blanket_rules_are_valued_on_all_units_and_kept_to_the_budget(shop):
    plain = policies(shop, "plain")
    assert set(plain.index) == {"none", "all:reminder", "random:reminder"}
    everybody = plain.loc["all:reminder", ["effect_per_unit", "effect_per_unit_low", "profit_per_unit"]]
    assert list(everybody) == pytest.approx([0.009, 0.006127, 0.31], abs=1e-6)
    decisions = shop.query("select action, reason, probability, count(*) from plain_decisions group by all order by 1")
    assert decisions.to_numpy().tolist() == [
        ["control", "retrospective", 0.8, 80_000],
        ["reminder", "retrospective", 0.2, 20_000],
    ]


def test_decisions_keep_to_every_limit(shop):
    decisions = shop.query("from offers_decisions join raw.offers on id = unit_id")
    treated = decisions[decisions.action != "control"]
    assert set(treated.action) == {"call", "coupon"}
    assert 0.97 * 5000 < treated.cost.sum() <= 5000
    assert len(treated) <= 12_000
    calls = treated[treated.action == "call"]
    assert list(calls.cost) == list(calls.minutes)
    assert calls.x.mean() > 0.7
    assert set(decisions.reason[~decisions.opted_in]) == {"ineligible"}


def test_the_tree_and_a_declared_rule_are_valued_beside_targeting(shop):
    table = policies(shop, "offers")
    assert table.is_recommended["targeted"]
    assert '"x"' in table.rule_sql["tree"]
    assert table.profit_per_unit["tree"] > 0.7 * table.profit_per_unit["targeted"]
    assert table.kept_share["rule:mine"] < 1
    assert table.cost_per_unit["rule:mine"] == pytest.approx(5000 / 30_000)


def test_the_spend_curve_passes_through_the_targeted_policy(shop):
    curve = shop.query("from uplift_spend_curve where experiment = 'offers' order by point")
    at_budget = np.interp(5000, curve.spend, curve.profit)
    assert at_budget == pytest.approx(policies(shop, "offers").profit_per_unit["targeted"] * 30_000, rel=0.05)


@pytest.mark.slow
def test_a_round_never_passes_the_budget(shop):
    uplift("freeze", shop.folder, "--experiment", "offers", "--name", "v1")
    round_one = ("--experiment", "offers", "--round", "1", "--policy", "v1")
    with pytest.raises(UpliftError, match=r"Nothing was assigned.*--size"):
        uplift("assign", shop.folder, *round_one, "--against", "all:call")
    uplift("assign", shop.folder, *round_one, "--confirm")
    history = shop.query("from offers_history")
    assert 0.9 * 5000 < history.expected_cost.sum() <= 5000
    assert history.is_trainable.sum() == history.probability.between(0, 1, inclusive="neither").sum()


def test_new_economics_do_not_retrain_and_a_misspelt_arm_is_named(shop):
    shop.declare(EXPERIMENTS | {"offers": OFFERS | {"economics": {"value": 1, "cost": {"cal": 1}}}})
    assert 'economics.cost names "cal"' in shop.failure("--select", "+offers_evaluation")
    assert list(shop.query("from offers_model").model_version) == [1]


@pytest.mark.slow
def test_one_command_gives_hillstroms_list(tmp_path):
    uplift(
        *("analyze", public_data("hillstrom.csv"), "--dir", tmp_path, "--arm", "segment", "--control", "No E-Mail"),
        *("--outcome", "visit", "--features", "recency,history,mens,womens,zip_code,newbie,channel", "--value", 5),
        *("--cost", "Mens E-Mail=0.2", "--cost", "Womens E-Mail=0.1", "--budget", 3000),
    )
    decisions = query(tmp_path, "from uplift_decisions")
    assert len(decisions) == 64_000
    assert decisions.cost.sum() == pytest.approx(3000, abs=0.2)
    assert set(decisions.policy) == {"targeted"}
