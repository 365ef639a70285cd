import duckdb
import ibis
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from uplift_engine import UpliftError, evaluate, fit

RNG = np.random.default_rng(0)
DATA = pd.DataFrame({"x": RNG.random(400), "arm": RNG.choice(["a", "b"], 400), "y": RNG.random(400)})
ROLES = {"arm": "arm", "control": "a", "outcome": "y"}


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.table, duckdb.from_df, ibis.memtable])
def test_every_kind_of_table_gives_the_same_results(convert):
    def results(table):
        scores = fit(table, features=["x"], learner="linear", **ROLES).predict(table)["b"].to_numpy()
        return [*scores, *evaluate(table, score="x", **ROLES).bucket_effects(2)["effect"].to_numpy()]

    assert results(convert(DATA)) == pytest.approx(results(DATA), abs=1e-12)
    with pytest.raises(UpliftError, match="no column 'z'"):
        evaluate(convert(DATA), score="z", **ROLES)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (DATA.assign(x=[1, "one"] * 200), "column x"),
        (pd.concat([DATA, DATA.x], axis=1), "Duplicate"),
        (DATA.to_numpy(), "Pass a pandas"),
        (DATA.assign(arm=["a", "b", "A", "b"] * 100), "letter case"),
    ],
)
def test_a_table_that_would_be_misread_is_refused(table, cause):
    with pytest.raises(UpliftError, match=cause):
        fit(table, features=["x"], learner="linear", **ROLES)
    with pytest.raises(UpliftError, match=cause):
        evaluate(table, score="x", **ROLES)


@pytest.mark.parametrize("roles", [{"arm": "y"}, {"predictions": {"a": "y", "b": "y"}}])
def test_the_outcome_has_no_second_role(roles):
    with pytest.raises(UpliftError, match="'y' is"):
        evaluate(DATA, **ROLES | roles)


def test_a_feature_keeps_its_kind_unless_it_had_none():
    model = fit(DATA.assign(empty=None), features=["x", "empty"], learner="linear", **ROLES)
    assert model.predict(DATA.assign(empty="text")) == model.predict(DATA.assign(empty=None))
    with pytest.raises(UpliftError, match="learned numbers"):
        model.predict(DATA.assign(empty=None, x=pd.Timestamp("2020-01-01")))


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.table, duckdb.from_df, ibis.memtable])
def test_a_model_without_features_scores_every_row(convert):
    assert len(fit(DATA, features=[], **ROLES).predict(convert(DATA))) == len(DATA)
