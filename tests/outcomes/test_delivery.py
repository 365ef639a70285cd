"""The effect on those whom a treatment reaches."""

import numpy as np
import pandas as pd
import pytest

import uplift_engine
from benchmarks.outcome_worlds import ROLES, deliveries
from tests.support.projects import public_data

PLAIN = {"arm": "arm", "control": "none", "outcome": "bought", "received": "opened"}


def test_it_is_two_stage_least_squares():
    rows = deliveries(20_000)
    [found] = uplift_engine.analyze(rows, **PLAIN).received_effects().to_pylist()
    x, z = (np.column_stack([np.ones(len(rows)), each]) for each in (rows.opened, rows.arm == "call"))
    inverse = np.linalg.inv(z.T @ x)
    estimate = inverse @ z.T @ rows.bought
    scores = z * (rows.bought - x @ estimate).to_numpy()[:, None]
    assert found["effect"] == pytest.approx(estimate[1])
    assert found["effect_se"] == pytest.approx(np.sqrt((inverse @ scores.T @ scores @ inverse.T)[1, 1]), rel=1e-2)
    assert found["effect_low"] < 0.1 < found["effect_high"]
    assert found["mean_treated"] == pytest.approx(rows.bought[rows.opened].mean())


def test_where_hardly_any_are_reached_the_interval_has_no_ends():
    rows = deliveries(2_000).assign(opened=lambda t: t.opened & (t.opened.cumsum() <= 2))
    [found] = uplift_engine.analyze(rows, **PLAIN).received_effects().to_pylist()
    assert found["effect"] is not None
    assert (found["effect_low"], found["effect_high"]) == (None, None)


def test_a_cost_on_delivery_is_paid_for_those_of_the_list_who_are_reached():
    rows = deliveries(20_000)
    cost = {"each": 0.2, "on_delivery": 2}
    result = uplift_engine.analyze(rows, **ROLES | PLAIN, value=40, cost=cost, budget=6_000, learners=["auto"])
    picked = result.decisions().to_pandas().detail == "picked"
    assert (0.2 + 2 * rows.opens[picked]).sum() == pytest.approx(6_000, rel=0.05)
    assert result.received_effects()["bucket"].to_pylist() == [None, *range(1, 11)]


def test_taking_part_in_a_401k_agrees_with_doubleml():
    features = ["age", "inc", "fsize", "educ", "db", "marr", "twoearn", "pira", "hown"]
    roles = {"arm": "e401", "control": 0, "outcome": "net_tfa", "received": "p401", "features": features}
    result = uplift_engine.analyze(
        pd.read_csv(public_data("401k.csv.gz")), **roles, observational=True, learners=["linear"]
    )
    found = result.received_effects().to_pylist()[0]
    print(found)
    assert abs(found["effect"] - 11_700) < found["effect_se"] < 2_500
