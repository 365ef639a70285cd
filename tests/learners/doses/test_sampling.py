"""A weighted sample that keeps the converters gives what the whole population would."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from uplift_engine import UpliftError
from uplift_engine.learners.doses.preparation import DoseRoles, prepare_doses
from uplift_engine.learners.doses.residuals import residualise
from uplift_engine.learners.doses.training import train_doses


def true_effect(dose):
    return 0.03 * (1 - np.exp(-dose / 1.5))


def population(confounding=0.0, units=400_000):
    rng = np.random.default_rng(0)
    is_loyal = 1.0 * (rng.random(units) < 0.3)
    dose = 10 * rng.random(units) ** (2 - confounding * is_loyal)
    converted = rng.random(units) < 0.004 + 0.02 * is_loyal + true_effect(dose)
    return pd.DataFrame({"is_loyal": is_loyal, "dose": dose, "converted": 1.0 * converted})


def sampled(units):
    chance = np.where(units.converted, 1, np.where(units.dose > units.dose.median(), 0.05, 0.02))
    return pa.table(units.assign(weight=1 / chance)[np.random.default_rng(1).random(len(units)) < chance])


def trained(rows, learner="auto", observational=False, features=("is_loyal",), **roles):
    roles = DoseRoles("dose", "converted", **roles)
    return next(train_doses(rows, features, roles, [learner], observational=observational))


def error(model):
    effects = model.predict(pd.DataFrame({"is_loyal": [0.0, 1.0]})).to_pandas().to_numpy()
    return np.abs(np.average(effects, axis=0, weights=[0.7, 0.3]) - true_effect(model.doses[1:])).max()


@pytest.mark.parametrize(("confounding", "learner"), [(0, "auto"), (1.3, "dose_polynomial")])
def test_weights_recover_the_response_and_the_population(confounding, learner):
    units = population(confounding)
    rows = sampled(units)
    model = trained(rows, learner, observational=confounding > 0, weight="weight")
    assert error(model) < 0.003
    assert error(trained(rows, "dose_polynomial", observational=confounding > 0)) > 0.1
    assert [(units.dose <= dose).mean() for dose in model.doses] == pytest.approx(np.linspace(0, 1, 11), abs=0.015)
    nearest = np.abs(units.dose.to_numpy()[:, None] - model.doses).argmin(axis=1)
    assert model.shares == pytest.approx(np.bincount(nearest) / len(units), abs=0.012)
    assert model.summary["control_mean"] == pytest.approx(units.converted[nearest == 0].mean(), rel=0.15)
    assert model.typical.mean() == pytest.approx(0.3, abs=0.025)


def test_weights_and_strata_together():
    model = trained(sampled(population(1.3)), features=[], weight="weight", strata="is_loyal")
    assert error(model) < 0.003


@pytest.mark.slow
def test_the_network_follows_the_weights():
    assert error(trained(sampled(population()), "dose_network", weight="weight")) < 0.006


def test_a_learners_own_thinning_keeps_the_converters():
    units = population(units=200_000)
    roles = DoseRoles("dose", "converted")
    prepared = prepare_doses(pa.table(units), [], roles, observational=False, seed=0, max_rows=15_000)
    assert len(prepared.dose) < 16_000 and prepared.sample.y.sum() == units.converted.sum()
    residuals = residualise(prepared)
    assert np.average(prepared.sample.y, weights=prepared.sample.weight) == pytest.approx(units.converted.mean(), 0.03)
    assert np.average(residuals.residual(prepared.dose), weights=prepared.sample.weight) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("weight", [0, -1, np.nan])
def test_a_bad_weight_is_refused(weight):
    with pytest.raises(UpliftError, match="'weight' must hold a weight above 0"):
        trained(pa.table(population(units=500).assign(weight=weight)), weight="weight")
