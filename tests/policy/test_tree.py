from itertools import product

import duckdb
import numpy as np
import pyarrow as pa
import pytest

from uplift_engine.learners.policy_tree import policy_tree

ACTIONS = ["control", "it's {{ mail }}", "call"]


def fit_and_apply(features, gain, usage=None, depth=2):
    gain = np.column_stack([np.zeros(len(gain)), gain])
    usage = np.zeros((0, *gain.shape)) if usage is None else np.column_stack([np.zeros(len(gain)), usage])[None]
    rule = policy_tree(features, ACTIONS[: gain.shape[1]], gain, usage, depth, "duckdb")
    chosen = [ACTIONS.index(action) for (action,) in duckdb.sql(f"select {rule} from features").fetchall()]
    return rule, np.array(chosen), gain


def test_it_finds_an_interaction_that_no_first_split_shows():
    rng = np.random.default_rng(0)
    age, plan = rng.integers(0, 10, 4000).astype(float), rng.choice(["a'", "b", "c", "d"], 4000)
    age[rng.random(4000) < 0.1] = np.nan
    wanted = (age > 4) == np.isin(plan, ["a'", "c"])
    features = pa.table({'a "ge"': pa.array(age, from_pandas=True), "select": plan, "noise": rng.random(4000)})
    gain = np.where(wanted, 1.0, -1.0)[:, None]
    gain[:, 0] += 0.05 * np.isin(plan, ["a'", "c"])
    assert np.array_equal(fit_and_apply(features, gain)[1], wanted)


def test_it_equals_brute_force():
    rng = np.random.default_rng(1)
    x = rng.integers(0, 3, (60, 3))
    _, chosen, gain = fit_and_apply(pa.table({f"x{i}": x[:, i] for i in range(3)}), rng.normal(size=(60, 2)))
    splits = [x[:, i] <= threshold for i in range(3) for threshold in range(3)]
    best = max(
        sum(gain[leaf].sum(axis=0).max() for leaf in (a & b, a & ~b, ~a & c, ~a & ~c))
        for a, b, c in product(splits, repeat=3)
    )
    assert gain[np.arange(60), chosen].sum() == pytest.approx(best)


@pytest.mark.parametrize(("level", "rule"), [(1.0, "'it''s {{ mail }}'"), (-1.0, "'control'"), (0.0, "'control'")])
def test_the_same_gain_for_all_needs_no_split(level, rule):
    assert fit_and_apply(pa.table({"x": np.arange(500)}), np.full((500, 1), level))[0] == rule


@pytest.mark.parametrize("threshold", [2 / 13, -14 / 15, 0.25])
def test_units_on_a_threshold_stay_on_their_side(threshold):
    x = np.repeat([-1, threshold, 1], 10)
    rule, chosen, _ = fit_and_apply(pa.table({"x": x}), np.where(x <= threshold, 1.0, -1.0)[:, None])
    assert np.array_equal(chosen, x <= threshold)
    assert (f"<= {threshold} THEN" if threshold == 0.25 else f"<= {threshold}e0 THEN") in rule


def test_a_budget_keeps_the_rule_to_the_best_units():
    x = np.linspace(0, 1, 2000)
    rule, chosen, _ = fit_and_apply(pa.table({"x": x}), x[:, None], np.full((2000, 1), 1 / 500), depth=1)
    assert rule.count("WHEN") == 1
    assert x[chosen == 1].min() == pytest.approx(0.75, abs=0.07)
