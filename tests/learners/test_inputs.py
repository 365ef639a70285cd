"""The tables and options that `fit` takes, and those that it refuses."""

import io
import json
import zipfile
from decimal import Decimal

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pytest

import uplift_engine
from tests.learners.campaigns import campaign, fit
from uplift_engine import UpliftError

DATA = campaign(1000, shares=(0.5, 0.5))
MODEL = fit(DATA, "linear")


@pytest.mark.parametrize(
    "convert",
    [pa.table, pl.from_pandas, duckdb.from_df, lambda data: data.astype({"plan": "category", "arm": "category"})],
)
def test_every_kind_of_table_gives_the_same_model(convert):
    assert fit(convert(DATA), "linear").to_bytes() == MODEL.to_bytes()
    assert MODEL.predict(convert(DATA)) == MODEL.predict(DATA)


@pytest.mark.parametrize(("control", "treated", "label"), [(1, 2, "2"), (2.0, 1.0, "1"), (False, True, "true")])
def test_arms_may_be_numbers_or_booleans(control, treated, label):
    model = fit(DATA.assign(arm=np.where(DATA.arm == "email", treated, control)), "linear", control=control)
    assert model.predict(DATA) == MODEL.predict(DATA).rename_columns([label])


def test_scoring_needs_only_the_features_in_any_numeric_type():
    rows = DATA[MODEL.features][:5].assign(spend=[0.0, 1.0, 0.0, 1.0, 1.0])
    expected = MODEL.predict(rows)
    assert MODEL.predict(rows.assign(spend=rows.spend > 0)) == expected
    assert MODEL.predict(rows.assign(spend=rows.spend.map(Decimal))) == expected
    assert MODEL.predict(rows[:0]).num_rows == 0
    assert np.isfinite(MODEL.predict(rows.assign(plan=None, age=None))["email"]).all()


def test_units_without_an_outcome_are_left_out():
    pending = DATA.assign(y=DATA.y.astype(float).where(DATA.index >= 100))
    model = fit(pending, "linear")
    assert model.predict(DATA) == fit(DATA[100:], "linear").predict(DATA)
    assert model.summary["rows_without_outcome"] == 100


def test_no_features_or_no_events_give_the_average_effect():
    means = DATA.groupby("arm").y.mean()
    np.testing.assert_allclose(fit(DATA, features=[]).predict(DATA)["email"], [means.email - means.control] * len(DATA))
    assert set(fit(DATA.assign(y=0), "t").predict(DATA)["email"].to_pylist()) == {0}


def test_weights_count_like_repeated_rows():
    weighted = DATA.assign(w=1 + (DATA.spend > 0.5) * DATA.y)
    repeated = weighted.loc[weighted.index.repeat(weighted.w)]
    scores = [fit(weighted, "linear", weight="w"), fit(repeated, "linear")]
    np.testing.assert_allclose(*(model.predict(DATA)["email"] for model in scores), atol=1e-9)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (DATA, {"features": ["age", "income"]}, "no column 'income'"),
        (DATA, {"features": "age,spend"}, "list of column names"),
        (DATA, {"features": ["y"]}, "cannot be a feature"),
        (DATA, {"control": "holdout"}, r"'holdout'.*\['control', 'email'\]"),
        (DATA[DATA.arm == "control"], {}, "needs treated units"),
        (DATA[:12], {}, "at least 10"),
        (DATA, {"arm": "noise", "features": ["age"]}, "at most 100 arms"),
        (DATA.assign(arm=DATA.arm.where(DATA.index > 2)), {}, "3 units have no arm"),
        (DATA.assign(y="yes"), {}, "'y' holds .* where numbers are needed"),
        (DATA.assign(age=[[1]] * len(DATA)), {}, "'age' holds list"),
        (DATA, {"probability": "noise"}, "probability between 0 and 1"),
        (DATA, {"fold": "age"}, "fold from 0 to 4"),
        (DATA, {"cross_fit": True}, "needs `fold`"),
        (DATA, {"seed": -1}, "`seed` must be"),
        (DATA, {"learner": "best"}, "no learner 'best'"),
        (DATA, {"learner": {"name": "t", "depth": 3}}, "no option 'depth'"),
        (DATA, {"learner": {"name": "t", "base": {"num_leafs": 3}}}, "no option 'num_leafs'"),
        (DATA, {"learner": {"name": "t", "base": {"num_leaves": -3}}}, "LightGBM could not train"),
        (DATA, {"learner": {"name": "t", "base": "os.system"}}, "cannot be a base"),
        (DATA, {"learner": {"name": "t", "base": "sklearn.svm.SVR", "search": 3}}, "needs `search_space`"),
        (DATA, {"learner": {"name": "causal_forest", "trees": 0}}, "`trees` must be"),
        (DATA, {"learner": {"name": "uplift_tree", "criterion": "gini"}}, "`criterion` must be"),
        (DATA.assign(y=DATA.noise), {"learner": "class_transformation"}, "0 and 1"),
        (DATA.assign(y=DATA.noise), {"learner": {"name": "uplift_tree", "criterion": "kl"}}, "0 and 1"),
    ],
)
def test_bad_input_is_named(data, options, message):
    with pytest.raises(UpliftError, match=message):
        fit(data, **options)


def rewritten(change):
    source, output = zipfile.ZipFile(io.BytesIO(MODEL.to_bytes())), io.BytesIO()
    change(document := json.loads(source.read("model.json")))
    with zipfile.ZipFile(output, "w") as target:
        for name in source.namelist():
            target.writestr(name, json.dumps(document) if name == "model.json" else source.read(name))
    return output.getvalue()


def test_damaged_foreign_and_later_files_are_refused():
    with pytest.raises(UpliftError, match="damaged"):
        uplift_engine.load(MODEL.to_bytes()[:-100])
    with pytest.raises(UpliftError, match="damaged"):
        uplift_engine.load(rewritten(lambda document: document["objects"][0].update({"class": "pathlib:Path"})))
    with pytest.raises(UpliftError, match="Upgrade"):
        uplift_engine.load(rewritten(lambda document: document.update(format=2)))


@pytest.mark.parametrize("learner", ["auto", "t", "linear"])
def test_a_sample_in_single_precision_gives_nearly_the_same_model(monkeypatch, learner):
    data = campaign(3000)
    exact = fit(data, learner).predict(data)["email"].to_numpy()
    monkeypatch.setattr("uplift_engine.learners.preparation.MAX_DOUBLES", 0)
    rounded = fit(data, learner).predict(data)["email"].to_numpy()
    np.testing.assert_allclose(rounded, exact, atol=0.01)
