"""What leaves the warehouse for training."""

from types import SimpleNamespace

import duckdb
import numpy as np
import pytest

from tests.support.projects import Shop
from uplift_engine.engines.duckdb.connection import DuckDB
from uplift_engine.engines.rows import Rows
from uplift_engine.steps.extract import WEIGHT, even_extract, extract, wanted_rows

UNITS = """
    select *, (hash(unit_id, 2) % 1000 < case when arm = 'it''s' then 10 + 40 * x else 10 end)::double as outcome
    from (
        select range as unit_id, '' as round, (range % 2)::double as x,
            case when hash(range, 1) % 100 = 0 then 'control' else 'it''s' end as arm
        from range(300000)
    )
"""
COLUMNS = ["unit_id", "arm", "outcome", "x"]


@pytest.fixture(scope="module")
def session():
    return duckdb.connect()


@pytest.fixture
def units(session):
    return session.sql(UNITS)


def test_a_sample_keeps_the_rare_rows_and_its_weights_stand_for_everybody(session, units):
    everybody, sampled = units.df(), extract(Rows(DuckDB(session, {}), units.sql_query()), COLUMNS, limit=30_000)
    rows = sampled.rows.to_pandas()
    rare = everybody[(everybody.arm == "control") | (everybody.outcome == 1)]
    assert sampled.units == 300_000
    assert len(rows) == pytest.approx(30_000, rel=0.02)
    assert set(rare.unit_id) == set(rows[rows[WEIGHT] == 1].unit_id)
    assert rows[WEIGHT].sum() == pytest.approx(300_000, rel=0.02)
    for x, part in rows[rows.arm != "control"].groupby("x"):
        whole = everybody[(everybody.arm != "control") & (everybody.x == x)]
        assert np.average(part.outcome, weights=part[WEIGHT]) == pytest.approx(whole.outcome.mean(), rel=0.04)


@pytest.mark.parametrize("take", [extract, even_extract])
def test_the_fingerprint_follows_the_rows_and_not_their_order(session, units, take):
    def fingerprint(rows):
        return take(Rows(DuckDB(session, {}), rows.sql_query()), COLUMNS, limit=5000).fingerprint

    assert fingerprint(units) == fingerprint(units.order("unit_id desc"))
    assert fingerprint(units) != fingerprint(units.select("* replace (x + 1 as x)"))


def test_within_the_limit_every_row_is_read_without_a_weight(session, units):
    found = extract(Rows(DuckDB(session, {}), units.sql_query()), COLUMNS, limit=1000, where="unit_id < 1000")
    assert (found.rows.column_names, len(found.rows), found.units) == (COLUMNS, 1000, 1000)


def test_the_budget_and_the_hungriest_learner_set_the_limit():
    plan, wide = SimpleNamespace(training_memory_mb=1000), list(map(str, range(500)))
    assert wanted_rows(plan, COLUMNS, ["response", "auto"]) == 400_000
    assert wanted_rows(plan, COLUMNS, ["auto", "t"]) == 31_250_000
    assert wanted_rows(plan, wide, ["auto"]) == 250_000


@pytest.mark.slow
def test_a_sampled_run_is_calibrated_says_so_scores_everybody_and_outlives_new_economics(tmp_path):
    declared = {
        "assignments": {"source": "raw.log", "unit": "unit_id", "arm": "arm", "control": "control"},
        "outcome": {"column": "outcome"},
        "features": [{"static": True, "columns": ["x"]}],
        "training_memory_mb": 1,
    }
    selected = ["--select", "+uplift_model_details", "+big_scores"]
    shop = Shop(tmp_path, {"big": declared}, log=UNITS).run(*selected)
    sample = shop.query("from uplift_model_details where kind = 'sample' and model = 'auto'").iloc[0]
    assert sample.units == pytest.approx(10**6 / (8 * 7), rel=0.03)
    assert sample.value == pytest.approx(sample.units / 210_000, rel=0.01)
    scores = shop.query("""
        select x, count(*) as units, avg(outcome_treated) as treated from big_scores join big_frame using (unit_id)
        where model = 'auto' group by x order by x""")
    assert scores.units.tolist() == [150_000, 150_000]
    np.testing.assert_allclose(scores.treated, [0.01, 0.05], atol=0.004)

    shop.declare({"big": declared | {"economics": {"value": 5}}})
    assert shop.run(*selected).query("select max(model_version) as newest from big_model").newest[0] == 1
