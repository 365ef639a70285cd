"""Meta-learners on users' own estimators."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import uplift_engine
from tests.learners.campaigns import campaign, error, fit
from uplift_engine import UpliftError
from uplift_engine.learners.meta import TLearner

DATA = campaign(3000, shares=(0.4, 0.6))
CASES = [
    ("s", RandomForestClassifier(20, min_samples_leaf=30, max_features=None)),
    ("t", make_pipeline(StandardScaler(), LogisticRegression())),
    ("t_ddr_control", Ridge()),
    ("t_ddr_treatment", {"estimator": "sklearn.linear_model.Ridge", "alpha": 3}),
    ("x", {"estimator": "catboost.CatBoostRegressor", "iterations": 30, "depth": 2, "thread_count": 1}),
    ("s", {"estimator": "catboost.CatBoostClassifier", "iterations": 60, "depth": 3, "thread_count": 1}),
    ("r", make_pipeline(StandardScaler(), KNeighborsRegressor(300, algorithm="brute"))),
    ("dr", {"estimator": "xgboost.XGBRegressor", "n_estimators": 10, "max_depth": 2}),
    ("s", {"estimator": "xgboost.XGBClassifier", "n_estimators": 20, "max_depth": 2}),
    ("class_transformation", {"estimator": "lightgbm.LGBMClassifier", "n_estimators": 20, "num_leaves": 3}),
    ("transformed_outcome", HistGradientBoostingRegressor(max_iter=20, max_depth=2)),
]


@pytest.mark.parametrize(("name", "base"), CASES)
def test_any_estimator_is_a_base_and_is_stored(name, base):
    if "catboost" in str(base):
        pytest.importorskip("catboost", reason="CatBoost has no build for this Python")
    model = fit(DATA, {"name": name, "base": base})
    assert error(model, DATA) < 0.11
    stored = model.to_bytes()
    np.testing.assert_allclose(
        uplift_engine.load(stored).predict(DATA)["email"], model.predict(DATA)["email"], atol=1e-7
    )
    assert fit(DATA[::-1], {"name": name, "base": base}).to_bytes() == stored


def test_an_overconfident_classifier_is_calibrated():
    fresh = campaign(3000, seed=1)
    control = fit(DATA, TLearner(base=DecisionTreeClassifier())).predict_outcomes(fresh)["control"].to_numpy()
    assert np.sqrt(np.mean((control - fresh.true_control) ** 2)) < 0.13  # a full tree's own error is above 0.4


RARE = campaign(20_000, shares=(0.5, 0.5), size=0.0)
RARE["y"] = np.random.default_rng(3).random(len(RARE)) < 0.01 + 0.02 * RARE.spend + 0.02 * (RARE.arm == "email")
BALANCED = {"estimator": "lightgbm.LGBMClassifier", "class_weight": "balanced", "n_estimators": 20, "num_leaves": 4}


@pytest.mark.parametrize("base", [BALANCED, LogisticRegression(class_weight={0: 1, 1: 30}, solver="newton-cholesky")])
@pytest.mark.parametrize("name", ["s", "t", "t_ddr_control", "x", "r", "dr", "class_transformation"])
def test_class_weights_are_not_read_as_effects(name, base):
    model, rates = fit(RARE, {"name": name, "base": base}), RARE.groupby("arm").y.mean()
    margin = 0.015 if name == "class_transformation" else 0.003  # its target is as noisy as a coin
    assert np.mean(model.predict(RARE)["email"]) == pytest.approx(rates["email"] - rates["control"], abs=margin)
    assert np.mean(model.predict_outcomes(RARE)["control"]) == pytest.approx(rates["control"], abs=margin)


@pytest.mark.parametrize("options", [{"unbalance": True}, {"scale_pos_weight": 30}, {"sigmoid": 3.0}])
def test_the_default_base_keeps_its_probabilities_under_options_that_distort_them(options):
    assert fit(DATA, {"name": "s", "base": options}).predict(DATA) == fit(DATA, "s").predict(DATA)


class Homemade(RegressorMixin, BaseEstimator):
    def fit(self, x, y):
        self.mean_ = float(np.mean(y))
        return self

    def predict(self, x):
        return np.full(len(x), self.mean_)


def test_an_estimator_that_needs_its_own_code_scores_but_is_not_stored():
    model = fit(DATA, {"name": "transformed_outcome", "base": Homemade()})
    assert model.predict(DATA)["email"][0].as_py() == pytest.approx(DATA.true_email.mean(), abs=0.05)
    with pytest.raises(UpliftError, match="could run code"):
        model.to_bytes()
    with pytest.raises(UpliftError, match="score this model in Python"):
        model.to_sql("units")


def test_a_search_improves_on_a_poor_setting():
    learner = TLearner(base=Ridge(alpha=1e7), search=2, search_space={"alpha": [1.0, 1e6]})
    model = fit(DATA, learner)
    assert model.summary["arms"]["email"]["options"] == {"alpha": "1.0"}
    assert error(model, DATA) < 0.5 * error(fit(DATA, clone(learner).set_params(search=0)), DATA)
    assert fit(DATA, {"name": "s", "search": 2}).summary["arms"]["email"]["searched"] == 3


def test_nested_options_follow_scikit_learn():
    learner = TLearner(base=Ridge()).set_params(base__alpha=5)
    assert clone(learner).get_params()["base__alpha"] == 5


@pytest.mark.parametrize("options", [{"objective": "binary", "metric": "binary_logloss"}, {"loss": "regression"}])
def test_an_objective_serves_only_the_stages_of_its_kind(options):
    """`x` classifies outcomes, and then regresses effects."""
    assert fit(DATA, {"name": "x", "base": options}).predict(DATA) == fit(DATA, "x").predict(DATA)


@pytest.mark.parametrize("options", [{"objective": "tweedie"}, {"boosting_type": "rf"}, {"reg_sqrt": True}])
def test_an_option_that_changes_the_scale_of_the_trees_is_refused(options):
    with pytest.raises(UpliftError, match="LGBMRegressor"):
        fit(DATA, {"name": "t", "base": options})
