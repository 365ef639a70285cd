"""`uplift_engine.analyze`, against a planted truth and against the command."""

import gc
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import uplift_engine
from tests.support.projects import public_data, query, uplift

ROLES = {"arm": "mailed", "control": 0, "outcome": "bought"}
ECONOMICS = {"value": 10, "cost": 1, "budget": 150}


def true_effect(units):
    return np.where(units.band == "01", 0.4, 0.0) + 0.2 * (units.age - 0.5)


def customers(count, seed):
    """With an index out of order, and codes that look like numbers."""
    rng = np.random.default_rng(seed)
    units = pd.DataFrame(
        {"band": rng.choice(["01", "1", "2"], count), "age": rng.random(count)}, rng.permutation(count)
    )
    units["mailed"] = rng.integers(0, 2, count)
    return units.assign(bought=rng.random(count) < 0.3 + units.mailed * true_effect(units))


DATA, AUDIENCE = customers(8000, 0), customers(600, 1)[["band", "age"]]


@pytest.fixture(scope="module")
def result():
    economics = ECONOMICS | {"value": np.float64(10)}
    return uplift_engine.analyze(DATA, features=["band", "age"], audience=AUDIENCE, **ROLES, **economics)


def test_the_list_is_in_the_order_of_the_rows_and_earns_what_it_could(result):
    is_picked = result.decisions().to_pandas().detail.to_numpy() == "picked"
    profit = (10 * true_effect(AUDIENCE) - 1).to_numpy()
    assert is_picked.sum() == result.verdict()["treated_units"][0].as_py() == 150
    assert profit[is_picked].sum() > 0.97 * np.sort(profit)[-150:].sum()


def test_the_model_is_the_one_that_scored_the_audience(result):
    scores = result.scores().to_pandas().query("model == 'auto' and split == 'audience'")
    np.testing.assert_allclose(result.model.predict_effect(AUDIENCE), scores.uplift)


def test_the_effect_along_a_feature_is_the_planted_one(result):
    rows = result.feature_effects().to_pandas()
    assert set(rows.query("feature == 'band'").level) == {"01", "1", "2"}
    assert rows.query("feature == 'age'").bin.tolist() == list(range(2, 12))
    for row in rows.itertuples():
        low, high = np.nan_to_num(row.bin_low, nan=-1), np.nan_to_num(row.bin_high, nan=2)
        own = DATA[DATA.band == row.level if row.feature == "band" else DATA.age.between(low, high, "right")]
        assert (row.n_treated, row.n_control) == (own.mailed.sum(), (1 - own.mailed).sum())
        assert abs(row.effect_adjusted - true_effect(own).mean()) < 3 * row.effect_adjusted_se < 0.12
        assert row.mean_score == pytest.approx(true_effect(own).mean(), abs=0.05)


def test_results_show_their_verdict_and_a_chart(result):
    judged = uplift_engine.evaluate(DATA, "age", **ROLES)
    assert result.verdict()["headline"][0].as_py()[:20] in repr(result)
    assert len(repr(result).splitlines()) < 20
    assert repr(judged).startswith("Effect of 1: +0.1")
    assert all("Plotly.newPlot" in each._repr_html_() for each in (result, judged))
    assert [trace.name for trace in uplift_engine.charts(result)["feature_effects:band:1"].data] == [
        "Measured",
        "Predicted",
    ]


@pytest.mark.slow
def test_the_command_gives_the_same(result, tmp_path):
    DATA.to_csv(tmp_path / "units.csv", index=False)
    AUDIENCE.to_csv(tmp_path / "audience.csv", index=False)
    given = ROLES | ECONOMICS | {"features": "band,age", "categories": "band", "audience": tmp_path / "audience.csv"}
    uplift("analyze", tmp_path / "units.csv", "--dir", tmp_path, *(f"--{key}={each}" for key, each in given.items()))
    for name, order in {"verdict": "all", "policy": "all", "metrics": "all", "decisions": "unit_id::int"}.items():
        both = getattr(result, name)().to_pandas(), query(tmp_path, f"from uplift_{name} order by {order}")
        own, commands = (rows.select_dtypes("number").dropna(axis=1, how="all").astype(float) for rows in both)
        pd.testing.assert_frame_equal(own, commands, rtol=1e-9)


@pytest.mark.slow
def test_a_failed_check_names_the_argument_and_nothing_stays_on_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    blanks = DATA.assign(bought=DATA.bought.where(DATA.bought).mul(DATA.age).astype(float))
    with pytest.raises(uplift_engine.UpliftError, match="`if_missing=0`"):
        uplift_engine.analyze(blanks, **ROLES)
    mended = uplift_engine.analyze(blanks, if_missing=0, **ROLES)
    assert mended.average_effects()["effect_low"][0].as_py() > 0
    assert mended.bucket_effects().num_rows == 0
    del mended
    gc.collect()
    assert list(Path(tmp_path).iterdir()) == []


@pytest.mark.slow
def test_hillstrom_shows_whom_the_womens_mail_moves():
    rows, p_values = pd.read_csv(public_data("hillstrom.csv")), []
    roles = {"arm": "segment", "control": "No E-Mail", "outcome": "visit", "learners": ["auto"]}
    features = ["recency", "history", "mens", "womens", "zip_code", "newbie", "channel"]
    for seed in range(5):
        result = uplift_engine.analyze(rows, features=features, seed=seed, **roles)
        metrics = result.metrics().to_pandas()
        p_values.append(metrics.query("arm == 'Womens E-Mail' and metric == 'rate_qini' and value > 0").p_value.min())
    assert result.average_effects()["effect"].to_pylist() == pytest.approx([0.076590, 0.045233], abs=5e-7)
    assert sum(p < 0.05 for p in p_values) >= 4, p_values
