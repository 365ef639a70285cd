"""A model's effects in the user's hands, and what `evaluate` takes as a score."""

import pickle

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

import uplift_engine
from tests.learners.campaigns import campaign, fit
from uplift_engine import UpliftError

TRAIN, DATA = campaign(1500), campaign(1500, seed=1)
MODEL = fit(TRAIN, "linear")


def qini(score, data=DATA, **roles):
    roles = roles or {"arm": "arm", "control": "control"}
    metrics = uplift_engine.evaluate(data, score, outcome="y", **roles).metrics().to_pylist()
    return {(row["model"], row["arm"]): row["value"] for row in metrics if row["metric"] == "rate_qini"}


def test_an_arm_that_is_a_number_is_never_taken_for_a_position():
    model = fit(TRAIN.assign(arm=TRAIN.arm.map({"control": 0, "email": 1, "call": 2})), "linear", control=0)
    table, right = model.predict(DATA), MODEL.predict(DATA)["email"].to_numpy()
    for found in (model.predict_effect(DATA, 1), table["1"], table[0], np.asarray(table)[:, 0], table.to_pandas()["1"]):
        np.testing.assert_allclose(found, right, atol=1e-12)
    with pytest.raises(UpliftError, match=r"Write \['1'\]"):
        table[1]
    assert pl.DataFrame(table).columns == pa.table(table).column_names == ["1", "2"]
    assert pickle.loads(pickle.dumps(table)) == table
    assert isinstance(MODEL.predict(DATA), pa.Table)
    for arm in (None, 0):
        with pytest.raises(UpliftError, match=r"treated arms \['1', '2'\]"):
            model.predict_effect(DATA, arm)


@pytest.mark.parametrize("convert", [np.asarray, list, lambda x: x, pl.Series, pa.array, lambda x: x.to_frame().values])
def test_an_array_is_judged_as_its_column_is(convert):
    assert qini(convert(DATA.spend)) == qini({"score": "spend"})


def test_each_arm_is_judged_by_the_model_s_effect_of_that_arm():
    own = qini({arm: MODEL.predict_effect(DATA, arm) for arm in MODEL.arms})
    found = qini([MODEL, "spend"], pl.from_pandas(DATA).lazy())
    assert found == pytest.approx({("linear", arm): own[arm, arm] for arm in MODEL.arms} | qini("spend"))
    assert own["email", "email"] > own["call", "email"]
    result = uplift_engine.evaluate(DATA, {"a": MODEL, "b": DATA.noise}, arm="arm", control="control", outcome="y")
    assert set(result.model_comparisons()["rival"].to_pylist()) <= {"a", "b"}
    assert result.model_comparisons().num_rows


def test_a_model_of_doses_ranks_by_its_slope():
    train, data = (
        each.assign(dose=each.fold, y=each.fold * each.spend + each.noise).drop(columns="arm") for each in (TRAIN, DATA)
    )
    model = uplift_engine.fit(train, features=["spend"], dose="dose", outcome="y", learner="dose_polynomial")
    mine, truth = qini({"mine": model, "truth": "spend"}, data, dose="dose").values()
    assert mine == pytest.approx(truth, rel=0.05)


@pytest.mark.parametrize(
    ("score", "words"),
    [
        (np.zeros(7), r"shape \(7,\).*1,500 rows"),
        (MODEL.predict(DATA), r"shape \(1500, 2\)"),
        (DATA.spend.sort_values(), "index"),
        ([MODEL, MODEL], "Two scores"),
        ({"y": DATA.spend}, "name of a column"),
        (object(), "no numbers"),
        (fit(TRAIN[TRAIN.arm != "call"], "linear"), "knows the arms"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_score_that_does_not_fit_is_refused_briefly(score, words):
    with pytest.raises(UpliftError, match=words) as refusal:
        qini(score)
    assert len(str(refusal.value)) < 300
