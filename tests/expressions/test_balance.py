import duckdb
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from uplift_engine.expressions.balance import feature_balance

VALUES = """
    select feature, level::varchar as level, number::double as number, treated::varchar as arm,
        not treated as is_control, 0 as arm_set, probability, cluster::varchar as cluster_id,
        sum(1 / probability) over (partition by feature, treated, cluster) as cluster_weight
    from units
"""


def balance(**columns):
    units = pd.DataFrame({"feature": "x", "level": None, "number": None, "probability": 0.5, "cluster": None} | columns)
    return duckdb.connect().register("units", units).sql(feature_balance.sql(values=VALUES)).df()


def test_a_number_is_tested_as_by_a_z_test():
    rng = np.random.default_rng(0)
    treated = rng.random(20_000) < 0.5
    number = 1e4 + rng.normal(size=20_000) + 0.03 * treated
    [row] = balance(treated=treated, number=number).itertuples()
    assert row.mean_treated == pytest.approx(number[treated].mean())
    assert row.standardised_difference == pytest.approx((row.mean_treated - row.mean_control) / number.std(), rel=1e-3)
    assert row.p_value == pytest.approx(stats.ttest_ind(number[treated], number[~treated]).pvalue, rel=0.1)


def test_a_level_or_a_gap_that_only_one_arm_has_is_found():
    treated = np.arange(4000) % 2 == 0
    is_marked = treated & (np.arange(4000) < 400)
    levels = balance(treated=treated, level=np.where(is_marked, "opened", "no"))
    gaps = balance(treated=treated, number=np.where(is_marked, np.nan, 1.5))
    assert "opened" in set(levels.query("is_imbalanced").level)
    assert set(gaps.query("is_imbalanced").level) == {"(missing)"}


@pytest.mark.parametrize(("periods", "level"), [(3, "1"), (300, r"1\d\d to 1\d\d")])
def test_shares_that_rise_and_fall_over_a_whole_number_are_found(periods, level):
    rng = np.random.default_rng(0)
    period = rng.integers(periods, size=20_000)
    treated = rng.random(20_000) < np.where(period * 3 // periods == 1, 0.7, 0.4)
    result = balance(treated=treated, number=period)
    assert not result[result.level.isna()].is_imbalanced.item()
    assert result.level.dropna().str.fullmatch(level).any()
    assert len(balance(treated=rng.permutation(treated), number=period)) == 1


def test_a_constant_is_no_imbalance():
    assert balance(treated=np.arange(9999) % 3 == 0, number=0.1).empty


def clean_experiments(design, count, units=2000):
    """Each experiment is one feature of one query."""
    rng = np.random.default_rng(0)
    size = count * units
    chance, number, cluster = np.full(size, 0.5), rng.normal(size=size), None
    draw = rng.random(size)
    if design == "clustered":
        cluster = np.arange(size) // 100
        draw, number = rng.random(size // 100)[cluster], number + rng.normal(size=size // 100)[cluster]
    elif design == "stratified":
        chance = np.where(number > 0, 0.9, 0.2)
    elif design == "skewed":
        chance, number = np.full(size, 0.97), np.exp(3 * number) * (rng.random(size) < 0.05)
    treated = draw < chance
    return {
        "feature": np.arange(size) // units,
        "treated": treated,
        "number": number,
        "cluster": cluster,
        "probability": np.where(treated, chance, 1 - chance),
    }


@pytest.mark.parametrize("count", [200, pytest.param(3000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("design", ["simple", "clustered", "stratified", "skewed"])
def test_clean_experiments_pass(design, count):
    result = balance(**clean_experiments(design, count))
    assert len(result) == count
    # Undoing the correction over experiments leaves a test that is ten times stricter than the guard.
    assert (result.p_value / count < 1e-4).mean() <= 0.001
