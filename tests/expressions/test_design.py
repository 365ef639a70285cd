import duckdb
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from uplift_engine.expressions.design import probability_fit, sample_ratio


def ratio_tests(cells):
    cells = pd.DataFrame({"round": "", "stratum": ""} | cells).astype({"units": float})
    cells["clusters"] = cells.get("clusters", cells.units)
    cells["group_clusters"] = cells.get("group_clusters", cells.groupby(["round", "stratum"]).clusters.transform("sum"))
    return duckdb.connect().register("cells", cells).sql(sample_ratio.sql(cells="from cells")).df()


@pytest.mark.parametrize(
    ("units", "shares"), [([5160, 4840], [0.5, 0.5]), ([5170, 4830], [0.5, 0.5]), ([90, 420, 490], [0.1, 0.4, 0.5])]
)
def test_sample_ratio_is_the_chi_square_test(units, shares):
    result = ratio_tests({"arm": list("abc")[: len(units)], "units": units, "planned_share": shares})
    expected = stats.chisquare(units, np.multiply(shares, sum(units))).pvalue
    np.testing.assert_allclose(result.p_value, expected, rtol=1e-8)
    assert set(result.is_mismatch) == {expected < 0.001}


@pytest.mark.parametrize(("group_clusters", "is_mismatch"), [(40.0, False), (22.0, True)])
def test_clusters_are_the_draws_only_where_they_were_randomised(group_clusters, is_mismatch):
    cells = {"arm": ["a", "b"], "units": [2200, 1800], "planned_share": 0.5, "clusters": [22.0, 18.0]}
    assert set(ratio_tests(cells | {"group_clusters": group_clusters}).is_mismatch) == {is_mismatch}


def test_mismatches_that_cancel_between_strata_are_seen():
    cells = {"stratum": list("nnss"), "arm": list("abab"), "units": [600, 400, 400, 600], "planned_share": 0.5}
    assert set(ratio_tests(cells).query("is_mismatch").stratum) == {"n", "s"}


def test_right_probabilities_rarely_alarm_and_wrong_ones_do():
    rng = np.random.default_rng(0)
    rounds = np.repeat(np.arange(1000), 500).astype(str)
    chance = rng.uniform(0.05, 0.5, len(rounds))
    treated = rng.random(len(rounds)) < chance

    def fit(probability):
        units = pd.DataFrame({"round": rounds, "arm": treated.astype(str), "probability": probability})
        sql = probability_fit.sql(
            units="select *, 0 as arm_set, 1e0 as sampling_weight, null::varchar as cluster_id from units"
        )
        return duckdb.connect().register("units", units).sql(sql).df()

    right = fit(np.where(treated, chance, 1 - chance))
    uncorrected = right.p_value / len(right)
    assert (uncorrected < 0.0004).mean() < 0.003
    assert not right.is_mismatch.any()
    assert fit(chance).query("arm == 'False'").is_mismatch.all()
