import sys

import numpy as np
import pandas as pd
import pytest

import uplift_engine
from benchmarks.doses_world import DOSES, FEATURES, campaign, true_effect
from uplift_engine import UpliftError
from uplift_engine.learners import storage
from uplift_engine.learners.doses.grid import dose_grid, dose_labels
from uplift_engine.learners.neural import trainer


def fit(data, learner="dose_polynomial", **options):
    roles = {"features": FEATURES, "dose": "dose", "outcome": "minutes", "observational": True}
    return uplift_engine.fit(data, learner=learner, **roles | options)


def matrix(table):
    return table.to_pandas().to_numpy()


def error(model, users):
    truth = np.column_stack([true_effect(users, dose) for dose in DOSES])
    return np.sqrt(np.mean((matrix(model.predict(users, DOSES)) - truth) ** 2))


@pytest.fixture(scope="module")
def users():
    return campaign(6_000, 0)


@pytest.fixture(scope="module")
def new():
    return campaign(1_000, 1)


@pytest.fixture(scope="module")
def spline(users):
    return fit(users)


@pytest.fixture(scope="module")
def network(users):
    return fit(users, {"name": "dose_network", "diminishing_returns": True})


def test_confounded_responses_are_learned(spline, network, new):
    spread = true_effect(new, 5).std()
    assert error(spline, new) < spread / 3 and error(network, new) < spread / 3


def test_diminishing_returns_hold_for_every_unit(network, new):
    slopes = matrix(network.predict_marginal(new, np.linspace(0, 10, 41)))
    assert np.diff(slopes).max() < 1e-9


def test_marginal_effects_add_up_to_effects(spline, new):
    doses = np.linspace(0, 10, 201)
    summed = np.trapezoid(matrix(spline.predict_marginal(new[:20], doses)), doses)
    assert summed == pytest.approx(spline.predict(new[:20])["10"].to_numpy(), abs=0.02)


def test_stored_models_predict_the_same(spline, network, new):
    for model in (spline, network):
        assert storage.restore(model.to_bytes()).predict(new).equals(model.predict(new))


def test_row_order_and_units_of_measure_do_not_matter(users, spline, new):
    assert fit(users.sample(frac=1, random_state=0)).to_bytes() == spline.to_bytes()
    rescaled = fit(users.assign(minutes=users.minutes * 100))
    assert matrix(rescaled.predict(new)) == pytest.approx(100 * matrix(spline.predict(new)), rel=1e-3, abs=0.1)


def test_a_polynomial_with_no_features_is_least_squares(users):
    model = fit(
        users.assign(minutes=1 * (users.minutes > 13)),
        {"name": "dose_polynomial", "basis": "polynomial", "degree": 2},
        features=[],
        observational=False,
    )
    reference = np.polynomial.Polynomial.fit(users.dose, users.minutes > 13, 2)
    assert matrix(model.predict_outcomes(users[:1]))[0] == pytest.approx(reference(DOSES), abs=1e-3)


def test_auto_finds_one_response_for_all_where_features_are_noise(users):
    noise = np.random.default_rng(0).normal(size=len(users))
    model = fit(
        users.assign(minutes=np.sqrt(users.dose) + noise), "auto", features=["n0", "n1", "n2"], observational=False
    )
    assert matrix(model.predict(users)).std(axis=0).max() < 0.03


def test_auto_is_the_same_without_the_neural_extra(users, monkeypatch):
    with_extra = fit(users, "auto").to_bytes()
    monkeypatch.setattr(trainer, "is_installed", lambda: False)
    monkeypatch.setitem(sys.modules, "jax", None)
    assert fit(users, "auto").to_bytes() == with_extra


@pytest.mark.slow
def test_autos_doses_earn_most_of_the_oracles_gain(new):
    effects = matrix(fit(campaign(50_000, 2), "auto").predict(new, DOSES))
    profit = np.column_stack([true_effect(new, dose) - 0.2 * dose for dose in DOSES])
    chosen, single = profit[np.arange(len(new)), (effects - 0.2 * DOSES).argmax(axis=1)], profit.mean(axis=0).max()
    assert chosen.mean() - single > 0.9 * (profit.max(axis=1).mean() - single)


def test_nothing_is_claimed_beyond_the_doses_observed(spline, new):
    with pytest.raises(UpliftError, match="Nothing is known of the dose 11"):
        spline.predict(new, [11])


@pytest.mark.parametrize(
    "dose",
    [
        lambda rng: rng.normal(size=5_000),
        lambda rng: rng.lognormal(0, 2, 5_000) * (rng.random(5_000) < 0.2),
        lambda rng: rng.poisson(30, 5_000),
        lambda rng: np.r_[rng.integers(0, 4, 5_000), 10**6],
        lambda rng: rng.random(40),
    ],
)
def test_a_grid_holds_only_well_observed_doses(dose):
    dose = 1.0 * dose(np.random.default_rng(0))
    grid = dose_grid(dose)
    assert 2 <= len(grid) <= 21 and np.isin(grid, dose).all() and grid[-1] < 10**6
    assert np.mean((dose >= grid[0]) & (dose <= grid[-1])) > 0.97
    assert np.bincount(np.abs(dose[:, None] - grid).argmin(axis=1)).min() >= 10


def test_labels_tell_close_doses_apart():
    assert dose_labels(np.array([0, 0.1 + 0.2, 1e6])) == ["0", "0.3", "1000000"]
    assert dose_labels(np.array([1.0, 1.0000001])) == ["1", "1.0000001"]


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"dose": 3}, {}, "needs two doses"),
        ({"dose": "many"}, {}, "where numbers are needed"),
        ({"dose": lambda users: users.dose.where(users.index > 4)}, {}, "5 units have no dose"),
        ({"age": lambda users: users.dose}, {}, "all but determine the dose"),
        ({"minutes": np.nan}, {}, "0 units have an outcome"),
        ({}, {"features": ["dose"]}, "cannot be a feature"),
        ({}, {"control": 0}, "`control` is for arms"),
        ({}, {"learner": "dose_forest"}, "dose_network"),
    ],
)
def test_bad_input_names_its_cause(users, change, options, message):
    with pytest.raises(UpliftError, match=message):
        fit(users[:1_000].assign(**change), **options)


def test_two_doses_and_a_constant_outcome():
    table = pd.DataFrame({"x": np.arange(200.0), "dose": [2, 5] * 100, "minutes": 1.0})
    assert fit(table, "auto", features=["x"]).predict(table[:1]).to_pylist() == [{"5": 0.0}]
