"""Results against the naive reference, published numbers and other libraries."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from statsmodels.stats.multitest import multipletests

from tests.evaluation.data import (
    CART_NUMBERS,
    assert_cart_numbers,
    campaign,
    cart_reminder,
    judged,
    reference,
    rich_campaign,
    rows,
)
from tests.evaluation.reference import causalml_areas
from tests.evaluation.scikit_uplift import metrics as sklift

EXACT = {"rtol": 1e-9, "atol": 1e-10}
PREDICTIONS = {0: "m0", 1: "m1", 2: "m2"}


@pytest.mark.parametrize("jitter", [0, 0.5], ids=["tied", "100,000 distinct scores"])
def test_cart_reminder(jitter):
    data = cart_reminder()
    result = judged(data.assign(s=data.s + jitter * np.random.default_rng(0).random(len(data))))
    buckets = rows(result.bucket_effects(None), "buckets", "bucket")
    average = rows(result.average_effects()).iloc[0]
    for key in CART_NUMBERS:
        assert_cart_numbers(average if key == "all" else buckets.loc[key], key)
    assert average.relative_effect == pytest.approx(0.1714, abs=5e-5)
    curve = rows(result.gain_curve(), "share").loc[[0.25, 0.5, 0.75, 1]]
    assert_allclose(curve.qini, [375, 525, 550, 450], **EXACT)
    assert_allclose(curve.gain_per_1000, [30, 21, 44 / 3, 9], **EXACT)


@pytest.mark.parametrize("decimals", [12, 1], ids=["untied", "tied"])
@pytest.mark.parametrize("is_rich", [False, True], ids=["plain", "weighted and adjusted"])
def test_curves_buckets_and_areas_equal_the_reference(decimals, is_rich):
    data = (rich_campaign if is_rich else campaign)(2900).round({"s": decimals})
    result = judged(data, **({"probability": "p", "predictions": PREDICTIONS} if is_rich else {}))
    naive = reference(data, weighted=is_rich, predicted=is_rich)
    curve = rows(result.gain_curve(), arm="1")[1:]
    parts = [naive.top(share) for share in curve.share]
    lift = np.array([naive.lift(part) for part in parts])
    expected = {
        "n_treated": [part @ naive.treated for part in parts],
        "score_threshold": [naive.score[part > 1e-9].min() for part in parts],
        "lift": lift,
        "gain": lift * curve.share * len(data),
        "qini": [naive.qini(part) for part in parts],
        "aqini": [naive.qini(part) / naive.treated.sum() for part in parts],
        "fixed_ratio_qini": [naive.fixed_ratio_qini(part) for part in parts],
        "toc": naive.toc()[28::29],
        "lift_adjusted": [naive.adjusted(part) for part in parts],
        "random_gain": curve.share * lift[-1] * len(data),
    }
    for name, values in expected.items():
        assert_allclose(curve[name], values, err_msg=name, **EXACT)

    deciles = [naive.top(last / 10) - naive.top((last - 1) / 10) for last in range(1, 11)]
    buckets = rows(result.bucket_effects(10), arm="1")
    assert_allclose(buckets.effect, [naive.lift(part) for part in deciles], **EXACT)
    assert_allclose(buckets.mean_score, [np.average(naive.score, weights=part) for part in deciles], **EXACT)
    assert_allclose(buckets.balance, [p @ naive.treated / (p @ (naive.treated | naive.control)) for p in deciles])

    scores = naive.doubly_robust()
    shares = (data.p if is_rich else data.groupby("arm").arm.transform("size") / len(data)).to_numpy()
    transformed = naive.outcome * (naive.treated * 1.0 - naive.control) / shares
    expected = naive.areas() | {
        "uplift_at_30": naive.lift(naive.top(0.3)),
        "doubly_robust_mse": np.mean((scores - naive.score) ** 2),
        "transformed_outcome_mse": np.mean((transformed - naive.score) ** 2),
        "blp_slope": np.polyfit(naive.score, scores, 1)[0],
        "top_less_bottom": naive.adjusted(naive.top(0.2)) - naive.adjusted(1 - naive.top(0.8)),
    }
    metrics = rows(result.metrics(), "metric", arm="1").value
    assert_allclose(metrics[list(expected)], list(expected.values()), **EXACT)


def test_ceilings_pass_through_their_corners():
    data = pd.DataFrame({"arm": np.repeat([1, 0], 100), "y": np.r_[np.arange(100) < 30, np.arange(100) < 20]})
    curve = rows(judged(data.assign(s=np.arange(200))).gain_curve(), "share")
    for name, corners in {
        "theoretical": [(0.15, 0.3), (0.9, 0.3)],
        "practical": [(0.3, 0.3), (0.8, 0.3)],
        "no_sleeping_dogs": [(0.1, 0.1)],
    }.items():
        assert_allclose(curve[f"ceiling_{name}"], np.interp(curve.index, *zip((0, 0), *corners, (1, 0.1), strict=True)))


def test_peers_areas_on_their_published_example():
    y, arm = [1, 0, 1, 1, 0, 0, 1, 1, 0, 0, 1, 0], [1, 0, 1, 1, 0, 1, 0, 1, 1, 0, 0, 1]
    metrics = rows(judged(pd.DataFrame({"s": range(12, 0, -1), "y": y, "arm": arm})).metrics(), "metric").value
    names = ["sklift_qini_auc", "sklift_uplift_auc", "causalml_auuc", "causalml_qini"]
    assert_allclose(metrics[names], [0.55, 0.639377, 1.413729, 1.025641], atol=5e-7)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(("n", "share", "decimals"), [(20_000, 0.5, 15), (500, 0.1, 15), (500, 0.9, 15), (900, 0.5, 1)])
def test_peers_areas_equal_theirs(n, share, decimals):
    data = campaign(n, share=share).round({"s": decimals})
    metrics = rows(judged(data).metrics(), "metric").value
    theirs = [area(data.y, data.s, data.arm) for area in (sklift.qini_auc_score, sklift.uplift_auc_score)]
    assert_allclose(metrics[["sklift_qini_auc", "sklift_uplift_auc"]], theirs, **EXACT)
    if decimals > 1:
        theirs = causalml_areas(*(data[name].to_numpy() for name in ("s", "arm", "y")))
        assert_allclose(metrics[["causalml_auuc", "causalml_qini"]], theirs, **EXACT)


def test_uplift_at_k_equals_scikit_uplift():
    data = campaign(3000, share=0.7).groupby("arm").head(800)
    metrics = rows(judged(data).metrics(), "metric").value
    for name, strategy in (("uplift_at_20", "overall"), ("uplift_at_20_by_group", "by_group")):
        assert metrics[name] == pytest.approx(sklift.uplift_at_k(data.y, data.s, data.arm, strategy, 0.2), abs=1e-12)


SCORES = {
    "uniform": lambda u, rng: u,
    "heavy tails": lambda u, rng: np.tan((u - 0.5) * np.pi) ** 3,
    "one wild outlier": lambda u, rng: np.r_[1e300, u[1:]],
    "1e6 plus a tiny term": lambda u, rng: 1e6 + u * 1e-4,
    "90% ties": lambda u, rng: np.where(rng.random(len(u)) < 0.9, 0.5, u),
    "two tight clumps": lambda u, rng: (u > 0.7) * 1e3 + u * 1e-6,
}


@pytest.mark.parametrize("shape", SCORES)
def test_binned_areas_are_within_a_hundredth_of_their_standard_error(shape):
    data = campaign(600_000, share=0.85)
    data["s"] = SCORES[shape](data.s.to_numpy(), np.random.default_rng(1))
    metrics = rows(judged(data).metrics(), "metric")
    for name, exact in reference(data).areas().items():
        assert abs(metrics.value[name] - exact) < metrics.se[name] / 100, name


@pytest.mark.parametrize("n", [3000, 150_000])
def test_row_order_changes_nothing(n):
    data = campaign(n).round({"s": 2 if n < 10_000 else 15})
    first, second = judged(data), judged(data.sample(frac=1, random_state=0))
    for result in ("metrics", "gain_curve"):
        tables = [rows(getattr(one, result)()).drop(columns="built_at") for one in (first, second)]
        pd.testing.assert_frame_equal(*tables, rtol=1e-9, atol=1e-12)


def test_errors_of_revenue_are_welchs_and_survive_a_large_offset():
    data = rich_campaign().query("arm < 2")
    groups = data.groupby("arm").y
    average = rows(judged(data.assign(y=data.y + 1e9), ()).average_effects()).iloc[0]
    assert_allclose(average.effect_se, np.sqrt((groups.var() / groups.size()).sum()), rtol=1e-6)
    assert_allclose(average.mean_control - 1e9, groups.mean()[0], rtol=1e-6)


def test_cluster_errors_equal_the_jackknifes_of_a_weighted_regression():
    data = rich_campaign().round({"s": 1})
    data = data.assign(shop=data.shop.rank(method="dense") ** 0.7 // 1).assign(arm=lambda d: (d.shop % 2).astype(int))
    result = judged(data, probability="p", cluster="shop")
    naive = reference(data, weighted=True)
    for row, part in (
        (rows(result.average_effects()).iloc[0], 1),
        (rows(result.bucket_effects(4)).iloc[1], naive.top(0.5) - naive.top(0.25)),
    ):
        weights = part / data.p
        shops = data[weights > 0].groupby("shop").arm.max()
        effect, *without = (
            sm.WLS(data.y, sm.add_constant(data.arm), weights * (data.shop != shop) + 1e-300).fit().params.arm
            for shop in (None, *shops.index)
        )
        counts = shops.value_counts()
        variance = np.square(without - effect).sum() * (1 / counts).sum() / (1 / (counts - 1)).sum()
        assert_allclose([row.effect, row.effect_se], [effect, np.sqrt(variance)], rtol=1e-9)


def test_clusters_of_one_and_of_copies_give_the_errors_of_independent_units():
    data = rich_campaign(6000).round({"s": 2}).assign(unit=np.arange(6000))
    options = {"probability": "p", "predictions": PREDICTIONS}
    alone, copied = judged(data, **options), judged(pd.concat([data] * 3), cluster="unit", **options)
    assert_allclose(rows(copied.metrics()).se, rows(alone.metrics()).se, rtol=0.02)
    for name in ("lift", "lift_adjusted", "toc", "fixed_ratio_qini"):
        curves = [rows(each.gain_curve()).query("share > 0") for each in (copied, alone)]
        ratio = np.divide(*(curve[f"{name}_high"] - curve[name] for curve in curves)).fillna(1)
        # On a few dozen units of unequal weight, a jackknife is a little wider.
        assert (abs(ratio - 1) < np.where(curves[0].share < 0.05, 0.06, 0.01)).all(), name


def test_errors_of_areas_and_their_differences_equal_the_jackknifes():
    data = rich_campaign(900)
    result = judged(data, ["s", "rival"], probability="p", predictions=PREDICTIONS)
    left_out = np.array(
        [
            [list(reference(rest, score, weighted=True, predicted=True).areas().values()) for score in ("s", "rival")]
            for rest in map(data.drop, data.index)
        ]
    )
    names = ["autoc", "rate_qini", "auuc"]
    found = rows(result.metrics(), "metric", model="s", arm="1").se[names]
    assert_allclose(found, left_out[:, 0].std(axis=0) * np.sqrt(len(data)), rtol=0.06)
    gaps = rows(result.model_comparisons(), "metric", model="s", rival="rival", arm="1").loc[names]
    assert_allclose(gaps.se, (left_out[:, 0] - left_out[:, 1]).std(axis=0) * np.sqrt(len(data)), rtol=0.06)
    assert_allclose(gaps.difference, (left_out[:, 0] - left_out[:, 1]).mean(axis=0), rtol=0.01)


def test_a_covariate_cuts_the_error_and_leaves_the_plain_estimate():
    data = rich_campaign().query("arm < 2").assign(arm=lambda d: np.arange(len(d)) % 2)
    plain, adjusted = (rows(judged(data, (), covariate=name).average_effects()).iloc[0] for name in (None, "x"))
    centred = data.x - data.x.mean()
    fit = sm.OLS(data.y, np.c_[data.arm, np.ones(len(data)), centred, centred * data.arm]).fit(cov_type="HC1")
    assert adjusted.effect == pytest.approx(plain.effect)
    assert plain.effect_adjusted_se == plain.effect_se
    assert adjusted.effect_adjusted == pytest.approx(fit.params.iloc[0])
    assert adjusted.effect_adjusted_se == pytest.approx(fit.bse.iloc[0], rel=0.01)
    assert adjusted.effect_adjusted_se < plain.effect_se * 0.6


def test_observational_effects_are_the_doubly_robust_ones():
    result = judged(rich_campaign(), probability="p", predictions=PREDICTIONS, observational=True)
    curve, average = rows(result.gain_curve()), rows(result.average_effects())
    for name in ("lift", "gain", "qini"):
        assert_allclose(curve[[name, f"{name}_low"]], curve[[f"{name}_adjusted", f"{name}_adjusted_low"]])
    assert_allclose(average.effect, [1, 2], atol=0.3)


def test_heterogeneity_views_find_a_calibrated_score():
    data = rich_campaign(20_000).assign(s=lambda d: d.s * 2)
    result = judged(data, probability="p", predictions=PREDICTIONS, features=["x", "rival", "region"])
    calibrated, halved = (rows(result.blp(), "term", arm=arm).loc["heterogeneity"] for arm in "12")
    assert calibrated.low < 1 < calibrated.high and calibrated.p_value < 1e-9 < 0.05 < calibrated.p_value_calibrated
    assert halved.low < 2 < halved.high and halved.p_value_calibrated < 1e-9
    error = rows(result.metrics(), "arm", metric="calibration_error")
    assert error.low["1"] == 0 and error.low["2"] < np.sqrt(4 / 3) < error.high["2"]

    gates = rows(result.gates(), "sorted_group", arm="1").value
    assert_allclose(gates[list("12345")], [1.8, 1.4, 1, 0.6, 0.2], atol=0.2)
    assert gates["top_less_bottom"] == pytest.approx(gates["1"] - gates["5"])

    clan = rows(result.clan(), arm="1").fillna({"level": ""}).set_index(["feature", "level"])
    top, bottom = data.nlargest(4000, "s"), data.nsmallest(4000, "s")
    expected = [top.rival.mean(), bottom.rival.mean(), np.sqrt((top.rival.var() + bottom.rival.var()) / 4000)]
    assert_allclose(
        clan.loc[("rival", ""), ["mean_most_affected", "mean_least_affected", "se"]].astype(float), expected
    )
    assert clan.difference["region", "north"] == 1
    assert clan.p_value_corrected["x", ""] > 0.05


def test_segments_and_arms_are_compared_with_holms_correction():
    data = rich_campaign(900)
    result = judged(data, (), probability="p", segments="region")
    segments = rows(result.segment_effects(), "arm", "level")
    north = data.query("region == 'north'")
    assert segments.effect["2", "north"] == pytest.approx(
        reference(north, arm=2, weighted=True).lift(np.ones(len(north)))
    )
    assert_allclose(segments.p_value_corrected, multipletests(segments.p_value, method="holm")[1])
    rest = segments.loc["2"].drop("north")
    others = np.average(rest.effect, weights=data.region.value_counts()[rest.index])
    assert segments.gap_to_rest["2", "north"] == pytest.approx(segments.effect["2", "north"] - others)

    average, pair = rows(result.average_effects(), "arm").effect, rows(result.arm_comparisons()).iloc[0]
    assert (pair.arm, pair.rival, pair.verdict) == ("1", "2", "lower")
    assert pair.effect == pytest.approx(average["1"] - average["2"])
