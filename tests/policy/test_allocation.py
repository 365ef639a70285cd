import duckdb
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.optimize import linprog

from uplift_engine.expressions.policy.allocation import SORTED_WHOLE, allocate, best_options


def options_table(gain, cost, experiment=0, seed=0):
    units, arms = gain.shape
    return pd.DataFrame(
        {
            "experiment": experiment,
            "unit": np.repeat(np.arange(units), arms),
            "option": np.tile(np.arange(arms), units),
            "gain": gain.ravel().astype(float),
            "cost": cost.ravel().astype(float),
            "draw": np.repeat(np.random.default_rng(seed).random(units), arms),
        }
    )


def limits_table(units, experiment=0, **limits):
    by_count = "max_count" in limits
    row = {"budget": np.nan, "max_count": np.nan, "min_gain_per_cost": np.nan, **limits}
    row |= {"units": units, "cost_weight": not by_count, "count_weight": by_count}
    return pd.DataFrame([row]).astype(float).assign(experiment=experiment)


def solve(options, limits):
    connection = duckdb.connect()
    connection.register("options", options)
    connection.register("limits", limits)
    inputs = {"options": "from options", "limits": "from limits"}
    return connection.sql(allocate.sql(**inputs)).df().sort_values(["experiment", "unit"], ignore_index=True)


def optimum(gain, cost, budget=None, max_count=None, min_gain_per_cost=None):
    units, arms = gain.shape
    rows, bounds = [sparse.kron(sparse.eye(units), np.ones((1, arms)))], [np.ones(units)]
    limits = [(cost, budget), (np.ones_like(cost), max_count)]
    if min_gain_per_cost is not None:
        limits.append((min_gain_per_cost * cost - gain, 0))
    for usage, limit in limits:
        if limit is not None:
            rows.append(sparse.csr_matrix(usage.reshape(1, -1)))
            bounds.append([limit])
    return -linprog(-gain.ravel(), A_ub=sparse.vstack(rows), b_ub=np.concatenate(bounds), method="highs-ipm").fun


def problem(kind, units, arms, rng):
    shape = (units, arms)
    if kind == "smooth":
        cost = rng.uniform(0.5, 1.5, shape) * np.arange(1, arms + 1)
        return rng.normal(1, 1, shape) * np.sqrt(cost), cost
    if kind == "ties":  # with free, equal and collinear options
        return rng.integers(-1, 5, shape).astype(float), rng.integers(0, 4, shape).astype(float)
    if kind == "all_alike":
        return np.tile(np.sqrt(np.arange(1.0, arms + 1)), (units, 1)), np.tile(np.arange(1.0, arms + 1), (units, 1))
    return rng.lognormal(0, 2, shape) - 0.5, rng.lognormal(0, 2, shape)


KINDS = ["smooth", "ties", "all_alike", "heavy_tails"]


def assert_near_optimal(chosen, gain, cost, limits):
    assert chosen.unit.is_unique
    assert np.array_equal(chosen.gain, gain[chosen.unit, chosen.option])
    assert np.array_equal(chosen.cost, cost[chosen.unit, chosen.option])
    assert chosen.cost.sum() <= limits.get("budget", np.inf) * (1 + 1e-10)
    assert len(chosen) <= limits.get("max_count", np.inf)
    assert chosen.gain.sum() >= limits.get("min_gain_per_cost", 0) * chosen.cost.sum() - 1e-9
    assert chosen.gain.sum() >= optimum(gain, cost, **limits) - max(gain.max(), 0) - 1e-6


def test_many_small_problems_are_within_one_gain_of_the_linear_programme():
    rng = np.random.default_rng(0)
    cases = []
    for case in range(120):
        gain, cost = problem(KINDS[case % 4], rng.integers(1, 80), rng.integers(1, 6), rng)
        limits = [
            {"budget": cost.mean() * len(cost) * rng.uniform(0, 0.8)},
            {"max_count": rng.integers(0, len(cost) + 1)},
            {"min_gain_per_cost": rng.uniform(0.5, 3)},
        ][case % 3]
        cases.append((gain, cost, limits))
    chosen = solve(
        pd.concat(options_table(gain, cost, case) for case, (gain, cost, _) in enumerate(cases)),
        pd.concat(limits_table(len(gain), case, **limits) for case, (gain, _, limits) in enumerate(cases)),
    )
    for case, (gain, cost, limits) in enumerate(cases):
        assert_near_optimal(chosen[chosen.experiment == case], gain, cost, limits)


@pytest.mark.parametrize(
    ("kind", "limits"),
    [
        *((kind, {"budget": 9000.5}) for kind in KINDS),
        ("smooth", {"budget": 3.0}),
        ("smooth", {"budget": 1e9}),
        ("smooth", {"min_gain_per_cost": 1.8}),
    ],
)
def test_a_bracketed_problem_is_as_exact(kind, limits):
    gain, cost = problem(kind, SORTED_WHOLE + 5000, 2, np.random.default_rng(1))
    assert_near_optimal(solve(options_table(gain, cost), limits_table(len(gain), **limits)), gain, cost, limits)


@pytest.mark.parametrize("distortion", [0.02, 3])
def test_a_misleading_sample_changes_nothing(distortion):
    gain, cost = problem("smooth", 100_000, 1, np.random.default_rng(2))
    options = options_table(gain, cost)
    options.loc[options.draw < 5e-3, "cost"] *= distortion
    exact = solve(options, limits_table(1, budget=8000))
    pd.testing.assert_frame_equal(solve(options, limits_table(10**7, budget=8000)), exact)


def test_ties_fill_the_budget_exactly_and_ignore_row_order():
    options = options_table(np.ones((50_000, 2)), np.full((50_000, 2), 0.05))
    limits = limits_table(50_000, budget=1000)
    chosen = solve(options, limits)
    assert len(chosen) == 20_000
    assert set(chosen.option) == {0}
    pd.testing.assert_frame_equal(solve(options.sample(frac=1, random_state=0), limits), chosen)


def test_without_limits_each_unit_gets_its_best_gaining_option():
    gain, cost = problem("ties", 200, 3, np.random.default_rng(4))
    connection = duckdb.connect()
    connection.register("options", options_table(gain, cost))
    chosen = connection.sql(best_options.sql(options="from options")).df().sort_values("unit")
    gaining = np.flatnonzero(gain.max(axis=1) > 0)
    assert list(chosen.unit) == list(gaining)
    assert list(chosen.option) == list(gain.argmax(axis=1)[gaining])
