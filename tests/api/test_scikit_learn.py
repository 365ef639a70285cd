"""scikit-learn drives the engine, and its pipelines and searches serve as bases."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import uplift_engine
from uplift_engine import UpliftError, UpliftEstimator
from uplift_engine.learners.meta import TLearner

RNG = np.random.default_rng(7)
X = pd.DataFrame({"spend": RNG.normal(size=3000), "plan": RNG.choice(["a", "b"], 3000), "w": RNG.integers(0, 2, 3000)})
EFFECT = X.spend + (X.plan == "b")
Y = X.spend + X.w * EFFECT + RNG.normal(size=3000)
DESIGN = np.column_stack([np.ones(3000), X.spend, X.plan == "b"])
LEAST_SQUARES = DESIGN @ np.subtract(*(np.linalg.lstsq(DESIGN[X.w == w], Y[X.w == w])[0] for w in (1, 0)))
# The area under the gain over chance, by its definition.
BEST_QINI = np.mean(np.cumsum(np.sort(EFFECT)[::-1] - EFFECT.mean())) / 3000


def test_a_search_finds_the_learner_that_ranks_best():
    estimator = UpliftEstimator("w", 0, learner=TLearner(base=Ridge()))
    grid = {"features": [["plan"], None], "learner__base__alpha": [1e-6]}
    search = GridSearchCV(estimator, grid, cv=3, error_score="raise").fit(X, Y)
    assert search.best_params_["features"] is None
    assert search.best_score_ == pytest.approx(BEST_QINI, abs=0.04)
    assert search.predict(X.drop(columns="w")) == pytest.approx(LEAST_SQUARES, abs=1e-6)


def test_cross_validation_of_an_array_and_of_a_constant():
    array = np.column_stack([X.w, X.spend, X.plan == "b"])
    scores = cross_val_score(UpliftEstimator(0, 0, learner="linear"), array, Y, cv=2, error_score="raise")
    assert scores.mean() == pytest.approx(BEST_QINI, abs=0.04)
    assert UpliftEstimator("w", 0, features=[]).fit(X, Y).score(X, Y) == pytest.approx(0, abs=1e-12)


def test_the_score_of_observational_data_is_adjusted():
    chosen = X.assign(w=1 * (np.random.default_rng(0).logistic(size=3000) < X.spend))
    y = Y + (chosen.w - X.w) * EFFECT + 3 * X.spend.clip(0)
    estimator = UpliftEstimator("w", 0, learner="linear", observational=True).fit(chosen[::2], y[::2])
    assert estimator.score(chosen[1::2], y[1::2]) == pytest.approx(BEST_QINI, abs=0.07)


def test_misuse_is_refused():
    with pytest.raises(NotFittedError):
        UpliftEstimator("w", 0).predict(X)
    with pytest.raises(UpliftError, match="'y' of X is the outcome"):
        UpliftEstimator("w", 0).fit(X.assign(y=Y), Y)
    with pytest.raises(UpliftError, match="3,000 rows and y has 10"):
        UpliftEstimator("w", 0).fit(X, Y[:10])


def by_name(last, categories=("plan",)):
    categories = categories if callable(categories) else list(categories)
    return make_pipeline(make_column_transformer((StandardScaler(), ["spend"]), (OneHotEncoder(), categories)), last)


def stored_effects(name, base, y=Y):
    def fitted():
        return UpliftEstimator("w", 0, learner={"name": name, "base": base}).fit(X, y).model_

    model = fitted()
    stored = model.to_bytes()
    assert fitted().to_bytes() == stored
    effects = uplift_engine.load(stored).predict_effect(X)
    assert effects == pytest.approx(model.predict_effect(X), abs=1e-7)
    return effects


@pytest.mark.parametrize(
    "base",
    [
        GridSearchCV(Ridge(), {"alpha": [1e-6, 1e5]}, cv=2),
        by_name(LinearRegression()),
        by_name(LinearRegression(), make_column_selector(dtype_exclude="number")),
        by_name(GridSearchCV(Ridge(), {"alpha": [1e-6, 1e5]}, cv=2)),
        GridSearchCV(by_name(Ridge()), {"ridge__alpha": [1e-6, 1e5]}, cv=2),
    ],
)
def test_a_search_or_a_pipeline_that_picks_by_name_is_a_base(base):
    assert stored_effects("t", base) == pytest.approx(LEAST_SQUARES, abs=1e-6)


@pytest.mark.slow
def test_a_pipeline_that_picks_by_name_keeps_the_arm():
    assert np.corrcoef(stored_effects("s", by_name(LGBMRegressor(n_estimators=30, verbose=-1))), EFFECT)[0, 1] > 0.9
    rates = (Y > 0).groupby(X.w).mean()
    assert stored_effects("s", by_name(LogisticRegression()), Y > 0).mean() == pytest.approx(
        rates[1] - rates[0], abs=0.03
    )


def test_a_step_that_would_drop_the_categories_is_refused():
    with pytest.raises(UpliftError, match="picks no column"):
        stored_effects("t", by_name(Ridge(), make_column_selector(dtype_include="category")))
