"""Data whose non-buyers were thinned, and rows that count units."""

import numpy as np
import pytest

import uplift_engine
from benchmarks.outcome_worlds import ROLES, thinned
from uplift_engine import UpliftError

WEIGHTED = {"arm": "arm", "control": "none", "outcome": "bought", "weight": "weight"}


@pytest.fixture(scope="module")
def tables():
    return thinned(200_000)


def test_curves_are_those_of_the_rows_repeated(tables):
    rows = tables[1].assign(score=tables[1].x.round(2))
    found = uplift_engine.evaluate(rows, "score", **WEIGHTED)
    repeated = rows.loc[rows.index.repeat(rows.weight)]
    expected = uplift_engine.evaluate(repeated, "score", **WEIGHTED | {"weight": None, "cluster": "id"})
    for table, columns in {"gain_curve": ["gain", "gain_low", "toc", "n_units"], "metrics": ["value", "se"]}.items():
        one, other = (getattr(each, table)().to_pandas()[columns].to_numpy(float) for each in (found, expected))
        assert one == pytest.approx(other, rel=0.03, abs=1e-9, nan_ok=True)


def test_the_list_for_an_audience_is_valued_as_from_all_units(tables):
    whole, rows = tables
    options = {"value": 10, "cost": 0.2, "audience": whole[:20_000], "shares": {"call": 0.5, "none": 0.5}, "unit": "id"}
    result = uplift_engine.analyze(rows, **ROLES | WEIGHTED, **options, learners=["auto"])
    [effect], [verdict] = result.average_effects().to_pylist(), result.verdict().to_pylist()
    gain = np.where(whole.x[:20_000] > 0.6, 0.2, -0.2)
    earned = gain[result.decisions().to_pandas().detail == "picked"].sum()
    assert effect["effect_low"] < 0.016 < effect["effect_high"] < 0.02
    assert verdict["profit_low"] < earned < verdict["profit_high"] < 1.4 * earned
    assert earned > 0.9 * gain.clip(0).sum()
    assert set(result.table("checks")["status"].to_pylist()) == {"pass"}


@pytest.fixture(scope="module")
def counted(tables):
    rows = tables[0].assign(x=(tables[0].x * 5).astype(int), z=(tables[0].z * 10).astype(int))
    return rows[["arm", "x", "z", "bought"]].value_counts().rename("weight").reset_index()


def test_fit_takes_rows_that_count_units(counted):
    effects = uplift_engine.fit(counted, **ROLES | WEIGHTED).predict_effect(counted)
    assert effects == pytest.approx(0.04 * (counted.x >= 3), abs=0.012)


def test_an_analysis_refuses_them(counted):
    with pytest.raises(UpliftError, match="seems to count like units"):
        uplift_engine.analyze(counted, **ROLES | WEIGHTED)


@pytest.mark.parametrize("call", [uplift_engine.analyze, uplift_engine.evaluate])
def test_a_weight_of_zero_is_refused(tables, call):
    with pytest.raises(UpliftError, match="above 0"):
        call(tables[1][:500].assign(weight=np.arange(500)), **WEIGHTED)
