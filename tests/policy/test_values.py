import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import softmax
from scipy.stats import norm
from sklearn.isotonic import IsotonicRegression

from tests.policy.campaigns import decide, draw

TWO_ARMS = {"coupon": lambda x: 0.3 * x - 0.05, "mail": lambda x: 0.12 - 0.15 * x}
ONE_ARM = {"mail": lambda x: 0.3 * x - 0.1}
ALIKE = {"mail": lambda x: 0.03}
PROFIT = ["profit_per_unit", "profit_per_unit_low", "profit_per_unit_high"]


def policies(decided):
    return decided.table("policy").set_index("policy")


def recommended(decided):
    return decided.table("policy where is_recommended").set_index("experiment")


def profit_scores(rows, value, fixed_cost, conversion_cost):
    """Doubly robust scores by the textbook, for a yes-or-no outcome."""
    treated = rows.outcome_treated + (rows.side == 1) * (rows.outcome - rows.outcome_treated) / rows.probability
    control = rows.outcome_control + (rows.side == 0) * (rows.outcome - rows.outcome_control) / rows.probability
    return value * (treated - control) - fixed_cost - conversion_cost * treated


def interval(scores, clusters):
    fit = sm.OLS(scores.to_numpy(), np.ones(len(scores))).fit(cov_type="cluster", cov_kwds={"groups": clusters})
    return fit.params[0], fit.bse[0]


@pytest.mark.parametrize("cluster_size", [1, 10])
def test_intervals_equal_those_of_a_cluster_robust_regression(cluster_size):
    """The textbook's scores also vary with the units' own effects, which a given audience holds fixed."""
    rows = draw(1, 36_000, TWO_ARMS, cluster_size=cluster_size)
    units, money = rows[rows.split < 2], {"value": 10, "fixed_cost": 0.1, "conversion_cost": 0.5}
    decided = decide(rows, audience=units, **money)
    policy = policies(decided)
    scores = units.assign(profit=profit_scores(units, **money)).pivot(index="unit", columns="arm", values="profit")
    scores = scores.rename(columns=lambda arm: f"all:{arm}")
    picks = decided.table("picks")
    chosen = scores.loc[picks.unit].to_numpy()[np.arange(len(picks)), picks.option]
    scores["targeted"] = pd.Series(chosen, picks.unit).reindex(scores.index, fill_value=0)
    clusters = (scores.index // cluster_size).to_numpy()

    assert set(policy.index) == {"none", *scores}
    assert set(policy.best_blanket) == {"all:coupon"}
    for name in scores:
        mean, se = interval(scores[name], clusters)
        expected = [mean - norm.isf(0.025 / 2) * se, mean + norm.isf(0.025) * se]  # either arm could have been the best
        assert list(policy.loc[name, PROFIT[1:]]) == pytest.approx(expected, abs=se / 10)
    mean, se = interval(scores.targeted - scores["all:coupon"], clusters)
    paired = policy.loc["targeted", ["advantage_per_unit_low", "advantage_per_unit_high"]]
    assert list(paired) == pytest.approx([mean - 1.96 * se, mean + 1.96 * se], abs=se / 10)
    assert policy.profit_per_unit["targeted"] == pytest.approx(picks.gain.sum() / len(scores))

    curve = decided.curve()
    assert 90 < len(curve) <= 102
    assert list(curve.share_treated.iloc[[0, -1]]) == [0, 1]
    [peak] = curve[curve.is_peak].to_dict("records")
    assert peak["share_treated"] == pytest.approx(policy.share_treated["targeted"])
    assert peak["profit"] / len(scores) == pytest.approx(policy.profit_per_unit["targeted"])
    ends = [peak[f"profit_{end}"] / len(scores) for end in ("low", "high")]
    assert ends == pytest.approx(list(policy.loc["targeted", PROFIT[1:]]), abs=se / 10)


def test_one_arm_takes_the_same_curve_by_either_path():
    decided = decide(draw(1, 6000, ONE_ARM), value=10, fixed_cost=0.1)
    pd.testing.assert_frame_equal(decided.curve(has_one_arm=True), decided.curve(), atol=1e-9)


def test_beside_a_holdout_a_blanket_rule_is_still_judged_on_all_units():
    rows = draw(1, 18_000, ONE_ARM)
    whole, held_out = (policies(decide(rows, has_holdout=each, value=10, fixed_cost=0.1)) for each in (False, True))
    widths = [each.profit_per_unit_high - each.profit_per_unit_low for each in (whole, held_out)]
    assert widths[1]["all:mail"] == pytest.approx(widths[0]["all:mail"], rel=0.03)
    assert widths[1]["targeted"] == pytest.approx(widths[0]["targeted"] * 2**0.5, rel=0.05)


def test_an_audience_with_another_mix_gets_another_promise():
    rows = draw(1, 90_000, ONE_ARM)
    audience = rows[rows.split == 2]
    for part in (audience[audience.true_effect > 0.15], audience[audience.true_effect < 0.05]):
        decided = decide(rows, audience=part, value=10, fixed_cost=0.1)
        truth = (10 * decided.listed().true_effect - 0.1).sum() / len(part)
        promised, low, high = recommended(decided)[PROFIT].iloc[0]
        assert low < truth < high
        assert promised == pytest.approx(truth, abs=0.1)


def test_the_budget_and_the_promise_are_for_the_eligible_audience():
    rows = draw(1, 60_000, {"mail": lambda x: 0.1})
    audience = rows[rows.split == 2].assign(is_eligible=lambda t: t.unit % 5 == 0)
    everyone = policies(decide(rows, audience=audience, value=10, fixed_cost=0.25, budget=1000)).loc["all:mail"]
    assert everyone.is_within_limits
    assert everyone.profit_per_unit * everyone.audience_units == pytest.approx(4000 * 0.75, rel=0.15)


def test_eligible_units_that_respond_otherwise_are_promised_their_own_effect():
    rows = draw(1, 90_000, ONE_ARM)
    rows = rows.assign(is_eligible=rows.true_effect < 0, score=0.0)
    decided = decide(rows, is_effect=False, value=10, fixed_cost=0.1)
    assert recommended(decided).policy.item() == "none"
    assert decided.table("pieces").average.item() == pytest.approx(-0.05, abs=0.015)


def test_a_blanket_rule_past_the_budget_competes_as_a_random_share():
    policy = policies(decide(draw(1, 6000, ONE_ARM), value=10, fixed_cost=0.1, budget=50))
    assert not policy.is_within_limits["all:mail"]
    assert policy.share_treated.to_dict() == pytest.approx(
        {"none": 0, "all:mail": 1, "random:mail": 0.25, "targeted": 0.25}
    )
    assert policy.profit_per_unit["random:mail"] == pytest.approx(policy.profit_per_unit["all:mail"] / 4)
    assert policy.best_blanket.iloc[0] == "random:mail"


def test_a_coupon_is_paid_on_every_treated_conversion():
    policy = policies(decide(draw(1, 60_000, ALIKE, revenue=True, score_noise=0), conversion_cost=2, revenue_share=0.1))
    assert policy.cost_per_unit["all:mail"] == pytest.approx(0.23 * 2.1, rel=0.05)
    assert policy.is_recommended["none"]


def test_lower_is_better_treats_those_whose_outcome_falls():
    chosen = decide(draw(1, 45_000, ONE_ARM, score_noise=0), lower_is_better=True).listed()
    assert len(chosen) == pytest.approx(5000, rel=0.15)
    assert chosen.true_effect.max() < 0.015


def test_a_ranking_gets_the_isotonic_fit_of_its_pieces_in_either_direction():
    rows = draw(1, 30_000, ONE_ARM)
    for sign in (1, -1):
        pieces = decide(rows.assign(score=sign * np.exp(40 * rows.score)), is_effect=False).table(
            "pieces order by piece"
        )
        measured = pieces.outcome_treated - pieces.outcome_control
        assert not pieces.keeps_score.any()
        fitted = IsotonicRegression(increasing=sign > 0).fit_transform(pieces.piece, measured)
        slope, _ = np.polyfit(fitted, pieces.uplift, 1)
        assert 0.9 < slope < 1  # drawn towards the average
        assert np.corrcoef(fitted, pieces.uplift)[0, 1] == pytest.approx(1, abs=1e-9)


def test_a_models_scores_are_brought_to_the_measured_line():
    rows = draw(1, 150_000, ONE_ARM, score_noise=0.002)
    for scores in (rows.score, rows.score * 5 + 1):
        decided = decide(rows.assign(score=scores))
        chosen = decided.listed()
        assert decided.table("pieces").keeps_score.all()
        assert len(chosen) == pytest.approx(50_000 * 2 / 3, rel=0.05)
        assert chosen.uplift.mean() == pytest.approx(chosen.true_effect.mean(), abs=0.01)


def test_a_score_that_the_outcomes_contradict_is_cut_into_pieces():
    rows = draw(1, 150_000, {"mail": lambda x: 0.2 * (x > 0.8)}, score_noise=0)
    decided = decide(rows.assign(score=rows.outcome_control), fixed_cost=0.02)
    assert not decided.table("pieces").keeps_score.any()
    assert len(decided.listed()) == pytest.approx(10_000, rel=0.3)


def test_the_best_of_many_like_arms_is_promised_no_more_than_they_share():
    arms = {f"arm{number}": lambda x: 0.05 for number in range(8)}
    rows = draw(30, 6000, arms, score_noise=0).assign(score=0.0)
    decided = decide(rows, is_effect=False)
    measured = decided.table("pieces").eval("gap = outcome_treated - outcome_control").groupby("experiment").gap.max()
    assert measured.mean() > 0.07
    assert recommended(decided).profit_per_unit.mean() == pytest.approx(0.05, abs=0.012)


def test_limits_on_who_and_how_many():
    rows = draw(1, 30_000, ONE_ARM)
    free = decide(rows).targeted()
    assert len(decide(rows, max_share=0.1, max_count=5000).targeted()) == 1000
    significant = decide(rows, significant_only=True).targeted()
    assert 2000 < len(significant) < 0.9 * len(free)
    assert (decide(rows.assign(is_eligible=rows.unit % 2 == 0)).targeted().unit % 2 == 0).all()
    floored = decide(rows, value=10, fixed_cost=0.5, min_return=3).targeted()
    assert 10 * floored.uplift.sum() / floored.cost.sum() == pytest.approx(3, abs=0.001)


def test_a_gain_that_is_not_shown_is_acted_on_only_with_a_value_and_without_required_proof():
    rows = draw(40, 1500, ALIKE, score_noise=0)
    guessed = recommended(decide(rows))
    is_shown = guessed.profit_per_unit_low > 0
    assert (guessed.kind == "all").sum() > 2 * is_shown.sum() > 0
    for settings in ({"has_value": False}, {"require_proof": True}):
        assert (recommended(decide(rows, **settings)).kind == "all").to_dict() == is_shown.to_dict()


SCENARIOS = {
    "budget and coupon": ({"effects": TWO_ARMS}, {"fixed_cost": 0.1, "conversion_cost": 0.5, "budget": 100}),
    "a mere ranking": ({"effects": ONE_ARM, "shares": [0.2, 0.8]}, {"is_effect": False, "fixed_cost": 0.1}),
    "clusters": ({"effects": ONE_ARM, "cluster_size": 10}, {"fixed_cost": 0.1}),
    "revenue": ({"effects": ONE_ARM, "revenue": True}, {"fixed_cost": 0.1}),
    "a holdout": ({"effects": ONE_ARM}, {"fixed_cost": 0.1, "has_holdout": True}),
}


@pytest.mark.slow
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_promised_value_covers_the_true_value(scenario):
    world, settings = SCENARIOS[scenario]
    decided = decide(draw(600, 1500, **world), value=10, **settings)
    chosen = decided.table("(select * from picks join audience using (experiment, unit, arm))")
    profit = 10 * chosen.true_effect - chosen.fixed_cost - chosen.conversion_cost * chosen.true_treated
    promised = decided.table("policy where policy = 'targeted'").set_index("experiment")
    truth = profit.groupby(chosen.experiment).sum().reindex(promised.index, fill_value=0) / promised.audience_units
    coverage = truth.between(promised.profit_per_unit_low, promised.profit_per_unit_high).mean()
    print(f"{scenario}: {coverage:.2%} covered")
    assert 0.925 <= coverage <= 0.99  # a lower end that holds for several choices at once covers more


@pytest.mark.slow
@pytest.mark.parametrize("is_effect", [True, False])
@pytest.mark.parametrize("base", [0.2, 0.02])
def test_without_a_value_noise_rarely_makes_a_list(base, is_effect):
    decided = decide(draw(600, 1500, {"mail": lambda x: 0}, base=base), has_value=False, is_effect=is_effect)
    listed = (recommended(decided).kind != "none").mean()
    print(f"base {base}, a model {is_effect}: a list in {listed:.2%}")
    assert listed <= 0.065


@pytest.mark.slow
def test_a_blanket_rule_keeps_its_level_on_very_unequal_clusters():
    campaigns, shops, rng = 300, 200, np.random.default_rng(0)
    rows = draw(campaigns, 3000, {"mail": lambda x: 0.0}, score_noise=0)
    shares = softmax(rng.normal(0, 2, (campaigns, shops)), axis=1)
    shop = np.repeat(np.arange(shares.size), rng.multinomial(3000, shares).ravel())
    outcome = 1.0 * (rng.random(len(shop)) < rng.beta(4, 16, shares.size)[shop])
    rows = rows.assign(cluster=shop, side=(shop % 2).astype("int8"), outcome=outcome)
    blanket = decide(rows).table("policy where kind = 'all'")
    assert 0.01 < ((blanket.effect_per_unit_low > 0) | (blanket.effect_per_unit_high < 0)).mean() <= 0.065
