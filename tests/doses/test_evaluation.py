import numpy as np
import pandas as pd
import pytest

from benchmarks.doses_world import FEATURES, campaign, true_effect
from uplift_engine import evaluate


@pytest.fixture(scope="module")
def units():
    """A unit's slope is its score, which is uniform from 0 to 1."""
    rng = np.random.default_rng(0)
    score, dose = rng.random(30_000), rng.integers(0, 5, 30_000)
    y = score * dose + rng.normal(size=len(dose))
    return pd.DataFrame({"score": score, "same": 1.0, "dose": dose, "y": y})


@pytest.fixture(scope="module")
def result(units):
    return evaluate(units, ["score", "same"], dose="dose", outcome="y")


def test_a_perfect_ranking_has_the_areas_of_uniform_effects(result):
    metrics = result.metrics().to_pandas().set_index(["model", "metric"]).value
    assert metrics["score"][["autoc", "rate_qini", "blp_slope"]].tolist() == pytest.approx([0.25, 1 / 12, 1], rel=0.08)
    assert metrics["same", "rate_qini"] == pytest.approx(0, abs=1e-12)


def test_a_buckets_effect_is_its_regression_slope(result, units):
    top = units.nlargest(len(units) // 5, "score")
    buckets = result.bucket_effects(5).to_pandas().set_index(["model", "bucket"])
    assert buckets.effect["score", 1] == pytest.approx(np.polyfit(top.dose, top.y, 1)[0], abs=0.02)


def test_a_randomised_response_is_the_difference_of_means(result, units):
    groups, response = units.groupby("dose").y, result.dose_response().to_pandas()
    assert response.effect.tolist() == pytest.approx((groups.mean() - groups.mean()[0]).tolist(), abs=0.005)
    assert response.effect_se[1:].tolist() == pytest.approx(
        np.hypot(groups.sem()[1:], groups.sem()[0]).tolist(), rel=0.02
    )


def test_repeating_units_in_clusters_adds_no_certainty(units):
    few = units[:2_000].rename_axis("id").reset_index()
    once, often = (
        evaluate(pd.concat([few] * times), dose="dose", outcome="y", cluster="id").dose_response()["effect_se"]
        for times in (1, 4)
    )
    assert often.to_pylist() == pytest.approx(once.to_pylist(), rel=0.05)


@pytest.mark.slow
def test_intervals_of_a_confounded_response_cover():
    covered = []
    for seed in range(30):
        users = campaign(3_000, seed)
        result = evaluate(users, dose="dose", outcome="minutes", features=FEATURES[:6], observational=True)
        rows = result.dose_response().to_pylist()[1:]
        covered += [row["effect_low"] < true_effect(users, row["dose"]).mean() < row["effect_high"] for row in rows]
    assert np.mean(covered) > 0.88
