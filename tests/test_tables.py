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
