"""Inputs on which other tools go wrong, and inputs that must be refused."""

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

from tests.evaluation.data import campaign, judged, reference, rich_campaign, rows
from uplift_engine import UpliftError

AREAS = ["autoc", "rate_qini", "auuc"]


@pytest.fixture(scope="module")
def data():
    return campaign(1000)


@pytest.fixture(scope="module")
def expected(data):
    return areas(judged(data))


def areas(result):
    return rows(result.metrics(), "metric").loc[AREAS, ["value", "se", "low", "high"]]


def test_a_constant_score_has_no_area_whatever_the_order(data):
    result = judged(data.assign(s=0.3).sort_values(["y", "arm"]))
    metrics = rows(result.metrics(), "metric")
    assert (metrics.value[[*AREAS, "top_less_bottom"]] == 0).all()
    assert_allclose(metrics.p_value[AREAS], 1)
    assert np.isnan(metrics.value["blp_slope"])
    assert_allclose(rows(result.gain_curve()).lift[1:], rows(result.average_effects()).effect[0])


def test_only_equal_numbers_tie(data):
    result = judged(data.assign(s=np.where(data.s > 0.5, 0.1 + 0.2, 0.3)))
    pd.testing.assert_frame_equal(areas(result), areas(judged(data.assign(s=data.s > 0.5))))


def test_a_top_with_one_arm_is_null_with_its_counts(data):
    point = rows(judged(data.assign(arm=np.where(data.s > 0.9, 1, data.arm))).gain_curve(), "share").loc[0.05]
    assert (point.n_treated, point.n_control) == (50, 0)
    assert point[["lift", "gain", "qini", "lift_low", "qini_high", "toc", "fixed_ratio_qini"]].isna().all()


def test_a_range_without_events_still_has_an_interval(data):
    bucket = rows(judged(data.assign(y=data.y * (data.s > 0.3))).bucket_effects(10)).iloc[-1]
    assert bucket.effect == 0
    assert bucket.effect_low < -3 / bucket.n_control and bucket.effect_high > 3 / bucket.n_treated


def test_missing_values_are_left_out_counted_and_named(data, expected):
    extra = pd.DataFrame({"s": [np.nan, np.inf, 9, 9, 9], "arm": [1, 0, 1, 1, None], "y": [1, 1, np.nan, np.nan, 1]})
    table = pa.table({name: np.r_[data[name], extra[name]] for name in data})
    with pytest.warns(UserWarning, match="2 without 'y', 1 without 'arm', 2 without 's'"):
        result = judged(table)
    assert_allclose(areas(result), expected)
    assert rows(result.average_effects())[["n_treated", "n_control"]].sum(axis=None) == len(data) + 2


@pytest.mark.parametrize("average", [0, -1])
def test_areas_keep_their_sign_whatever_the_average_effect(average):
    s = np.repeat((np.arange(2000) + 0.5) / 2000, 2)
    arm = np.tile([0, 1], 2000)
    result = judged(pd.DataFrame({"s": s, "arm": arm, "y": arm * (s - 0.5 + average)}))
    assert_allclose(areas(result).value, [1 / 4, 1 / 12, 1 / 12], atol=1e-3)


def test_a_tiny_control_shares_the_ranking_of_all_units():
    data = campaign(5000, share=0.98)
    point = rows(judged(data).gain_curve(), "share").loc[0.3]
    assert point.score_threshold == data.s.nlargest(1500).min()
    assert point.lift == pytest.approx(reference(data).lift(data.s >= point.score_threshold))


@pytest.mark.parametrize(
    ("control", "treated", "label"),
    [(2, 1, "1"), ("No E-Mail", "it's; --", "it's; --"), (False, True, "true"), (1.0, 2.0, "2")],
)
def test_arms_in_any_coding(data, expected, control, treated, label):
    result = judged(data.assign(arm=np.where(data.arm, treated, control)), control=control)
    assert_allclose(areas(result), expected)
    assert result.average_effects()["arm"].to_pylist() == [label]


def test_spare_columns_are_ignored_and_names_stay_text(data, expected):
    result = judged(data.assign(tau=1, ranking="x", probability=9).rename(columns={"s": 'a "b'}), 'a "b')
    assert_allclose(areas(result), expected)
    assert set(result.metrics()["model"].to_pylist()) == {'a "b'}


def test_revenue_in_other_units_scales_every_estimate():
    data = rich_campaign(1000).query("arm < 2")
    assert_allclose(areas(judged(data.assign(y=data.y * 100))), areas(judged(data)) * 100)


@pytest.mark.parametrize(
    "convert",
    [
        pl.from_pandas,
        pa.table,
        lambda frame: duckdb.connect().from_df(frame),
        lambda frame: frame.astype({"arm": "category"}),
    ],
    ids=["polars", "arrow", "duckdb", "categories"],
)
def test_tables_of_any_library(data, expected, convert):
    assert_allclose(areas(judged(convert(data))), expected)


def test_equal_rankings_do_not_differ(data):
    gaps = rows(judged(data.assign(same=np.exp(data.s)), ["s", "same"]).model_comparisons(), "metric").loc[AREAS]
    assert (gaps.verdict == "unclear").all() and (gaps.p_value > 0.99).all()


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"outcome": "spend"}, "no column 'spend'"),
        ({}, {"control": "none"}, r"control 'none'. Choose from \['0', '1'\]"),
        ({}, {"covariate": "y"}, "'y' is not known before"),
        ({}, {"observational": True}, "needs `probability` and `predictions`"),
        ({"m": 0.1}, {"predictions": {0: "m"}}, r"Add \['1'\]"),
        ({"arm": 0}, {}, "only the control"),
        ({"arm": np.arange(1000)}, {}, "over 100 values"),
        ({"y": "yes"}, {}, "'y' holds .*string"),
        ({"y": np.inf}, {}, "infinite values"),
        ({"y": np.nan}, {}, "nothing to evaluate"),
        ({"s": np.nan}, {}, "missing for every unit"),
        ({"p": 0.0}, {"probability": "p"}, "above 0"),
        ({"arm": np.arange(1000) % 10 > 0, "p": 0.9}, {"probability": "p", "control": False}, "arm that it received"),
        ({"shop": None}, {"cluster": "shop"}, "no 'shop'"),
    ],
)
def test_bad_input_is_refused_with_its_cause(data, change, options, message):
    with pytest.raises(UpliftError, match=message):
        judged(data.assign(**change), **options)
