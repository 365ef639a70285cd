"""What holds for every learner."""

import subprocess
import sys
from functools import cache

import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import uplift_engine
from tests.learners.campaigns import campaign, customers, error, fit
from uplift_engine.learners.learner import find_learner

META = ["s", "t", "t_ddr_control", "t_ddr_treatment", "x", "r", "dr", "class_transformation", "transformed_outcome"]
EFFECT_LEARNERS = ["auto", *META, "linear", "uplift_tree", "uplift_forest", "causal_forest"]
ALL = [*EFFECT_LEARNERS, "response"]
DATA = campaign(6000)


def quick(name):
    return {"name": name, "trees": 40} if name.endswith("forest") else name


@cache
def fitted(name):
    return fit(DATA, quick(name))


def strangers():
    """Values that training never saw."""
    data = customers(400, seed=9)
    data.loc[:40, "plan"] = "new"
    data.loc[30:80, "spend"] = np.nan
    data.loc[70:90, "noise"] = np.inf
    data.loc[85:120, "age"] = -1e9
    return data


@pytest.mark.parametrize("name", EFFECT_LEARNERS)
def test_each_arms_effect_is_found(name):
    model, fresh = fitted(name), campaign(2000, seed=1)
    assert model.predict(fresh).column_names == model.arms == ["call", "email"]
    for arm in model.arms:
        assert error(model, fresh, arm) < 0.7 * fresh[f"true_{arm}"].std()


@pytest.mark.parametrize("name", ALL)
def test_outcomes_are_predicted_for_every_arm(name):
    fresh = campaign(2000, seed=1)
    outcomes = fitted(name).predict_outcomes(fresh).to_pandas()
    assert list(outcomes) == ["control", "call", "email"]
    assert (outcomes.control - fresh.true_control).abs().mean() < 0.06
    assert (outcomes.email - fresh.true_control - fresh.true_email).abs().mean() < 0.07


def test_response_ranks_by_the_outcome_under_treatment():
    model = fitted("response")
    assert model.predict(DATA) == model.predict_outcomes(DATA).select(model.arms)


@pytest.mark.parametrize("name", ALL)
def test_row_order_and_spare_columns_change_nothing(name):
    shuffled = DATA.sample(frac=1, random_state=3).assign(tau=1.0)
    assert fit(shuffled, quick(name)).to_bytes() == fitted(name).to_bytes()


@pytest.mark.parametrize("name", [name for name in ALL if name != "class_transformation"])
def test_revenue_in_cents_gives_effects_in_cents(name):
    data = campaign(2000, shares=(0.5, 0.5))
    data["y"] = data.y * np.random.default_rng(77).lognormal(0, 0.3, len(data))
    euros, cents = (fit(data.assign(y=data.y * unit), quick(name)).predict(data)["email"] for unit in (1, 100))
    assert np.corrcoef(euros, data.true_email)[0, 1] > 0.4
    np.testing.assert_allclose(cents, 100 * euros.to_numpy(), rtol=1e-4, atol=1e-3)


@pytest.mark.parametrize("name", ALL)
def test_sql_gives_pythons_scores(name):
    model, data = fitted(name), pd.concat([strangers(), DATA[:400]], ignore_index=True).reset_index()
    from_sql = duckdb.connect().register("units", data).sql(model.to_sql("units", keep=["index"])).order("index").df()
    for arm in model.arms:
        assert np.isfinite(from_sql[arm]).all()
        np.testing.assert_allclose(from_sql[arm], model.predict(data)[arm], rtol=1e-12, atol=1e-9)


def test_stored_models_give_the_same_scores_in_a_new_process(tmp_path):
    strangers().to_parquet(tmp_path / "units.parquet")
    for name in ALL:
        fitted(name).save(tmp_path / f"{name}.uplift")
    script = (
        "import sys, pathlib, pyarrow.parquet as pq, uplift_engine\n"
        "folder = pathlib.Path(sys.argv[1])\n"
        "for path in folder.glob('*.uplift'):\n"
        "    scores = uplift_engine.load(path).predict(pq.read_table(folder / 'units.parquet'))\n"
        "    pq.write_table(scores, path.with_suffix('.scores'))"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)
    for name in ALL:
        assert pd.read_parquet(tmp_path / f"{name}.scores").equals(fitted(name).predict(strangers()).to_pandas())
        assert uplift_engine.load(fitted(name).to_bytes()).to_bytes() == fitted(name).to_bytes()


@pytest.mark.parametrize("name", ["class_transformation", "transformed_outcome", "uplift_forest", "x", "auto"])
@pytest.mark.parametrize("control_share", [0.1, 0.02])
def test_a_small_control_leaves_effects_unbiased(name, control_share):
    data = campaign(round(500 / control_share), shares=(control_share, 1 - control_share))
    scores = fit(data, quick(name)).predict(data)["email"].to_numpy()
    assert scores.mean() == pytest.approx(data.true_email.mean(), abs=0.05)
    assert np.corrcoef(scores, data.true_email)[0, 1] > 0.4


@pytest.mark.parametrize("name", ["auto", "t", "x", "r", "dr", "transformed_outcome", "linear", "causal_forest"])
@pytest.mark.parametrize("arms", [2, 3])
def test_shares_that_follow_something_unseen_are_undone(name, arms):
    rng, data = np.random.default_rng(77), customers(6000)
    is_december = rng.random(len(data)) < 0.5
    control_share = np.where(is_december, 0.2, 0.7)
    is_control = rng.random(len(data)) < control_share
    data["arm"] = np.where(is_control, "control", rng.choice(["email", "call"][: arms - 1], len(data)))
    data["p"] = np.where(is_control, control_share, (1 - control_share) / (arms - 1))
    data["y"] = is_december + 0.5 * (data.arm == "email") + rng.normal(0, 0.2, len(data))
    data["target"] = np.where(is_control, -data.y, data.y) / data.p
    model = fit(data, quick(name), probability="p", transformed_outcome="target")
    assert np.mean(model.predict(data)["email"]) == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("name", ["t", "linear", "uplift_tree"])
def test_a_folds_scores_ignore_its_own_outcomes(name):
    data = campaign(1500, shares=(0.5, 0.5))
    flipped = data.assign(y=data.y ^ (data.fold == 2))
    before, after = (
        fit(each, name, fold="fold", cross_fit=True).predict_out_of_fold(data)["email"].to_numpy()
        for each in (data, flipped)
    )
    np.testing.assert_allclose(before[data.fold == 2], after[data.fold == 2], atol=1e-6)
    assert np.abs(before - after)[data.fold != 2].mean() > 0.01


@pytest.mark.parametrize("name", ALL)
def test_learners_can_be_cloned_and_survive_features_that_say_nothing(name):
    learner = find_learner(quick(name))
    assert clone(learner) == learner
    data = campaign(60, shares=(0.5, 0.5)).assign(age=np.nan, spend=1.0, plan=[f"id{i}" for i in range(60)], noise=None)
    scores = fit(data, clone(learner)).predict(data)["email"].to_numpy()
    assert np.isfinite(scores).all()
    assert np.ptp(scores) < 1e-9
