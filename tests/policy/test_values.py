import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.isotonic import IsotonicRegression

from tests.policy.campaigns import Decided, draw
from uplift_engine.policy.curve import single_steps
from uplift_engine.policy.values import single_policy_values

TWO_ARMS = {"coupon": lambda x: 0.3 * x - 0.05, "mail": lambda x: 0.12 - 0.15 * x}
ONE_ARM = {"mail": lambda x: 0.3 * x - 0.1}
ALIKE = {"mail": lambda x: 0.03}


def profit_scores(rows, value, fixed_cost, conversion_cost):
    """Doubly robust scores by the textbook, for a yes-or-no outcome."""
    treated = rows.predicted_treated + (rows.side > 0) * (rows.outcome - rows.predicted_treated) / rows.probability
    control = rows.predicted_control + (rows.side < 0) * (rows.outcome - rows.predicted_control) / rows.probability
    return value * (treated - control) - fixed_cost - conversion_cost * treated


def interval(scores, clusters):
    fit = sm.OLS(scores.to_numpy(), np.ones(len(scores))).fit(cov_type="cluster", cov_kwds={"groups": clusters})
    return [fit.params[0], *fit.conf_int()[0]]


@pytest.mark.parametrize("cluster_size", [1, 10])
def test_values_and_the_curve_equal_a_cluster_robust_regression(cluster_size):
    rows = draw(1, 18_000, TWO_ARMS, cluster_size=cluster_size)
    money = {"value": 10, "fixed_cost": 0.1, "conversion_cost": 0.5}
    decided = Decided(rows, **money)
    policy = decided.table("policy").set_index("policy")
    holdout = rows[rows.split == 1].assign(profit=lambda t: profit_scores(t, **money))
    scores = holdout.pivot(index="unit", columns="arm", values="profit").rename(columns=lambda arm: f"all:{arm}")
    picks = decided.table("holdout_picks")
    chosen = scores.loc[picks.unit].to_numpy()[np.arange(len(picks)), picks.option]
    scores["targeted"] = pd.Series(chosen, picks.unit).reindex(scores.index, fill_value=0)
    clusters = (scores.index // cluster_size).to_numpy()

    assert set(policy.index) == {"none", *scores}
    assert set(policy.best_blanket) == {"all:coupon"}
    for name in scores:
        found = policy.loc[name, ["profit_per_unit", "profit_per_unit_low", "profit_per_unit_high"]]
        assert list(found) == pytest.approx(interval(scores[name], clusters), abs=1e-9)
    paired = policy.loc["targeted", ["advantage_per_unit", "advantage_per_unit_low", "advantage_per_unit_high"]]
    assert list(paired) == pytest.approx(interval(scores.targeted - scores["all:coupon"], clusters), abs=1e-9)

    curve = decided.curve()
    assert 90 < len(curve) <= 102
    assert list(curve.share_treated.iloc[[0, -1]]) == [0, 1]
    unlimited = curve[curve.is_expected_to_gain].iloc[-1]
    for column in ("share_treated", "profit_per_unit", "profit_per_unit_low", "effect_per_unit_high"):
        assert unlimited[column] == pytest.approx(policy.loc["targeted", column], abs=1e-9)


def test_one_arm_takes_the_same_curve_by_either_path():
    decided = Decided(draw(1, 6000, ONE_ARM), value=10, fixed_cost=0.1)
    pd.testing.assert_frame_equal(decided.curve(single_steps), decided.curve(), atol=1e-9)


def test_holdout_outcomes_change_no_rule():
    rows = draw(1, 6000, TWO_ARMS)
    flipped = rows.assign(outcome=np.where(rows.split == 1, 1 - rows.outcome, rows.outcome))
    first, second = (Decided(table, False, fixed_cost=0.01, budget=5).audience() for table in (rows, flipped))
    assert sorted(zip(first.unit, first.arm, strict=True)) == sorted(zip(second.unit, second.arm, strict=True))


def test_a_blanket_rule_past_the_budget_competes_as_a_random_share():
    policy = Decided(draw(1, 6000, ONE_ARM), value=10, fixed_cost=0.1, budget=50).table("policy").set_index("policy")
    assert not policy.is_within_limits["all:mail"]
    assert policy.share_treated.to_dict() == pytest.approx(
        {"none": 0, "all:mail": 1, "random:mail": 0.25, "targeted": 0.25}
    )
    assert policy.profit_per_unit["random:mail"] == pytest.approx(policy.profit_per_unit["all:mail"] / 4)
    assert policy.best_blanket.iloc[0] == "random:mail"


def test_a_coupon_is_paid_on_every_treated_conversion():
    rows = draw(1, 60_000, ALIKE, revenue=True, score_noise=0)
    policy = Decided(rows, conversion_cost=2, revenue_share=0.1).table("policy").set_index("policy")
    assert policy.cost_per_unit["all:mail"] == pytest.approx(0.23 * 2.1, rel=0.05)
    assert policy.is_recommended["none"]


def test_lower_is_better_treats_those_whose_outcome_falls():
    chosen = Decided(draw(1, 9000, ONE_ARM, score_noise=0), lower_is_better=True).audience()
    assert len(chosen) == pytest.approx(1000, rel=0.1)
    assert chosen.true_effect.max() < 0


def test_a_ranking_gets_the_isotonic_fit_of_its_pieces_in_either_direction():
    rows = draw(1, 30_000, ONE_ARM)
    for sign in (1, -1):
        pieces = Decided(rows.assign(score=sign * np.exp(40 * rows.score)), False).table("pieces order by piece")
        measured = pieces.outcome_treated - pieces.outcome_control
        assert not pieces.keeps_score.any()
        expected = IsotonicRegression(increasing=sign > 0).fit_transform(pieces.piece, measured)
        assert list(pieces.uplift) == pytest.approx(list(expected), abs=1e-9)


def test_a_model_keeps_its_scores_unless_the_training_outcomes_contradict_them():
    rows = draw(1, 150_000, ONE_ARM, score_noise=0.002)
    assert Decided(rows).table("pieces").keeps_score.all()
    chosen = Decided(rows.assign(score=rows.score * 5 + 1)).audience()
    assert len(chosen) == pytest.approx(50_000 * 2 / 3, rel=0.15)
    assert chosen.uplift.mean() == pytest.approx(chosen.true_effect.mean(), abs=0.025)


def test_limits_on_who_and_how_many():
    rows = draw(1, 30_000, ONE_ARM)
    free = Decided(rows).audience()
    assert len(Decided(rows, max_share=0.1, max_count=5000).audience()) == 1000
    significant = Decided(rows, significant_only=True).audience()
    assert 2000 < len(significant) < 0.9 * len(free)
    assert (Decided(rows.assign(is_eligible=rows.unit % 2 == 0)).audience().unit % 2 == 0).all()
    floored = Decided(rows, value=10, fixed_cost=0.5, min_return=3).audience()
    assert 10 * floored.uplift.sum() / floored.cost.sum() == pytest.approx(3, abs=0.001)


SCENARIOS = {
    "budget and coupon": ({"effects": TWO_ARMS}, {"fixed_cost": 0.1, "conversion_cost": 0.5, "budget": 100}),
    "a mere ranking": ({"effects": ONE_ARM, "shares": [0.2, 0.8]}, {"is_effect": False, "fixed_cost": 0.1}),
    "clusters": ({"effects": ONE_ARM, "cluster_size": 10}, {"fixed_cost": 0.1}),
    "revenue": ({"effects": ONE_ARM, "revenue": True}, {"fixed_cost": 0.1}),
}


@pytest.mark.slow
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_promised_value_covers_the_true_value(scenario):
    world, settings = SCENARIOS[scenario]
    decided = Decided(draw(2000, 3000, **world), value=10, **settings)
    chosen = decided.audience()
    profit = 10 * chosen.true_effect - chosen.fixed_cost - chosen.conversion_cost * chosen.true_treated
    promised = decided.table("policy where policy = 'targeted'").set_index("experiment")
    truth = profit.groupby(chosen.experiment).sum().reindex(promised.index, fill_value=0) / 1000
    coverage = truth.between(promised.profit_per_unit_low, promised.profit_per_unit_high).mean()
    print(f"{scenario}: {coverage:.2%} covered")
    assert 0.93 <= coverage <= 0.97


@pytest.mark.slow
@pytest.mark.parametrize(("base", "fixed_cost"), [(0.2, 0.3), (0.2, 0.1), (0.01, 0.3)])
def test_targeting_is_rarely_recommended_where_all_units_are_alike(base, fixed_cost):
    decided = Decided(draw(2000, 3000, ALIKE, base=base), value=10, fixed_cost=fixed_cost)
    recommended = decided.table("policy where policy = 'targeted'").is_recommended.mean()
    print(f"base {base}, cost {fixed_cost}: targeting recommended in {recommended:.2%}")
    assert recommended <= 0.065


@pytest.mark.parametrize("cluster_size", [1, 10])
@pytest.mark.parametrize(("fixed_cost", "blanket"), [(0.1, "all:mail"), (1.0, "none")])
def test_one_arm_takes_the_same_values_by_either_path(cluster_size, fixed_cost, blanket):
    decided = Decided(draw(1, 18_000, ONE_ARM, cluster_size=cluster_size), value=10, fixed_cost=fixed_cost)
    decided.value("single", single_policy_values)
    general, single = (decided.table(f"{name} order by policy") for name in ("policy", "single"))
    assert set(general.best_blanket) == {blanket}
    pd.testing.assert_frame_equal(single, general, atol=1e-9)
