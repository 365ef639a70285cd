"""Tiny experiments, where ties, empty arms and single events are the rule."""

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from tests.evaluation.data import judged, reference, rows
from uplift_engine.api.generated_sql import generated

units = st.tuples(st.integers(0, 8), st.integers(0, 2), st.sampled_from([0, 0, 1, 1, 1, -2.5]), st.floats(0.2, 0.5))


@settings(max_examples=15, derandomize=True, deadline=None, database=None)
@given(st.lists(units, min_size=4, max_size=30), st.booleans())
def test_any_small_experiment_equals_the_reference(drawn, is_weighted):
    data = pd.DataFrame(drawn, columns=["s", "arm", "y", "p"])
    assume({0, 1} <= set(data.arm))
    result, naive = judged(data, probability="p" if is_weighted else None), reference(data, weighted=is_weighted)
    curve, metrics = rows(result.gain_curve(), arm="1")[1:], rows(result.metrics(), "metric", arm="1")
    assert_allclose(curve.lift, [naive.lift(naive.top(share)) for share in curve.share], atol=1e-9)
    areas = naive.areas()
    assert_allclose(metrics.value[list(areas)], list(areas.values()), atol=1e-9)
    assert not (metrics.low > metrics.value).any() and not (metrics.high < metrics.value).any()
    for table in (result.gain_curve(), result.bucket_effects(None), result.metrics(), result.blp()):
        for name in table.column_names:
            assert table[name].type != "double" or np.isfinite(table[name].drop_null()).all(), name


def test_splits_that_disagree_in_sign_claim_nothing():
    splits = """select 0 as estimate, value, 1.0 as se, value - 2 as low, value + 2 as high, 0.002 as p_value
        from (values (-3.0), (-3.2), (3.0), (3.2)) as given(value)"""
    [median] = duckdb.sql(generated("median_of_splits", splits=splits)).to_arrow_table().to_pylist()
    assert (median["value"], median["p_value"]) == (0, pytest.approx(1))
