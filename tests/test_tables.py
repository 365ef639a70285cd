from decimal import Decimal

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
        (pd.concat([DATA, DATA.x], axis=1), "'x' 2 times"),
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


def effects(table, features=("x",), **roles):
    roles = ROLES | roles
    model = fit(table, features=features, learner="linear", **roles)
    levels = evaluate(table, model, segments=features[0], **roles).segment_effects()
    return [*model.predict_effect(table), *levels["effect"].to_pylist()], levels["level"].to_pylist()


BANDED = DATA.assign(x=np.select([DATA.x > 0.5, DATA.x > 0.1], ["(0.5, 1.0]", "(0.1, 0.5]"], None))
POLARS = pl.from_pandas(BANDED).cast({"arm": pl.Enum(["unused", "b", "a"]), "x": pl.Categorical})
ORDINARY = {
    "Polars categories": POLARS,
    "lazy": POLARS.lazy(),
    "Arrow from Polars": pa.table(POLARS),
    "pd.cut": DATA.assign(x=pd.cut(DATA.x, [0.1, 0.5, 1])),
    "intervals": DATA.assign(x=pd.cut(DATA.x, [0.1, 0.5, 1]).astype("interval")),
    "mixed index": BANDED.set_axis([n if n % 2 else f"guest {n}" for n in range(400)]),
    "index named like a column": BANDED.set_index("x", drop=False),
    "other columns of one name": pd.concat([BANDED, DATA.x.rename("z"), DATA.x.rename("z")], axis=1),
    "Arrow types": BANDED.convert_dtypes(dtype_backend="pyarrow"),
    "mapping": pa.table(BANDED).to_pydict(),
}


@pytest.mark.parametrize("kind", ORDINARY)
def test_an_ordinary_frame_gives_the_plain_one_s_results(kind):
    (values, levels), (right_values, right_levels) = effects(ORDINARY[kind]), effects(BANDED)
    assert levels == right_levels
    assert values == pytest.approx(right_values, abs=1e-12)


def test_columns_named_by_numbers_and_decimal_arms():
    numbered = BANDED[["arm", "x", "y"]].set_axis(range(3), axis=1)
    numbered[0] = numbered[0].map({"a": Decimal("0.00"), "b": Decimal("0.10")})
    assert effects(numbered, [1], arm=0, control=0, outcome=2) == effects(BANDED)
    assert fit(numbered, features=numbered.columns[1:2], arm=0, control=0.1, outcome=2).arms == ["0"]


@pytest.mark.parametrize("convert", [duckdb.from_df, ibis.memtable, pl.from_pandas])
def test_a_column_may_have_any_name(convert):
    name = 'a.b "c" *'
    assert effects(convert(BANDED.rename(columns={"x": name})), [name]) == effects(BANDED)
