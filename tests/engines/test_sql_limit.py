"""With `scoring: sql`, `auto` keeps to models that fit in SQL."""

import json
from datetime import datetime

import duckdb
import numpy as np
import pyarrow as pa

from uplift_engine.engines.duckdb.connection import DuckDB
from uplift_engine.engines.rows import Rows
from uplift_engine.learners import model_sql
from uplift_engine.project.sync import read_declarations
from uplift_engine.steps.training import train_if_needed

DECLARED = {
    "assignments": {"model": "units", "unit": "id", "arm": "arm", "control": "a"},
    "outcome": {"column": "y"},
    "features": [{"static": True, "columns": ["u", "v", "w"]}],
    "learners": ["auto"],
    "scoring": "sql",
}


def test_auto_leaves_out_trees_that_would_not_fit(monkeypatch):
    rng, n = np.random.default_rng(0), 3000
    (u, v, w), sign = rng.normal(size=(3, n)), rng.choice([-1, 1], n)
    outcome = sign * (u + 2 * ((u > 0) & (v > 0.3) & (w > -0.5))) + rng.normal(0, 0.3, n)
    columns = {"arm": np.where(sign > 0, "b", "a"), "outcome": outcome, "transformed_outcome": 2 * sign * outcome}
    plan = read_declarations({"experiments": {"e": DECLARED}}).plans["e"]
    warehouse = DuckDB(duckdb.connect(), {})
    warehouse.register("units", pa.table(columns | {"u": u, "v": v, "w": w, "fold": np.arange(n) % 5}))
    warehouse.register("spec", pa.table({"plan": [json.dumps(plan.for_macros())], "built_at": [datetime(2026, 1, 1)]}))
    frame = Rows(
        warehouse, "select *, 'train' as split, 0.5::double as probability, null::text as cluster_id from units"
    )
    spec = Rows(warehouse, "select *, false as is_retrain_requested, false as is_empty_run from spec")

    def trained():
        [stored] = train_if_needed.compute(spec, frame, stored=None).to_pylist()
        return json.loads(stored["summary"])["arms"]["b"]["candidates"], len(stored["scores_sql"])

    candidates, characters = trained()
    assert "boosted" in candidates
    monkeypatch.setattr(model_sql, "MAX_CHARACTERS", characters // 8)  # most of one of the six models
    candidates, fewer = trained()
    assert "boosted" not in candidates
    assert 0 < fewer < characters
