"""The Python model `<experiment>_halves`: trains on one random half and scores the other, many times."""

from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

from uplift_engine.declaration.learning import learner_of
from uplift_engine.declaration.plan import Plan
from uplift_engine.warehouse.spec import read_spec
from uplift_engine.warehouse.training import train_learner


def score_splits(
    session: duckdb.DuckDBPyConnection,
    dbt: Any,
    spec: duckdb.DuckDBPyRelation,
    frame: duckdb.DuckDBPyRelation,
    assignments: duckdb.DuckDBPyRelation,
) -> pa.Table:
    plan = read_spec(spec).plan
    hashes = assignments.select("unit_id, round, split_hash as uplift_split_hash")
    units = frame.join(hashes, "unit_id, round").to_arrow_table()
    schema = pa.schema(
        {"repeat": pa.int32(), "arm": pa.string(), "unit_id": units["unit_id"].type, "round": pa.string()}
        | dict.fromkeys(("uplift", "outcome_control", "outcome_treated"), pa.float64())
    )
    # Units that share a hash, such as a cluster's, stay in the same half.
    groups, group = np.unique(units["uplift_split_hash"].to_numpy(), return_inverse=True)
    arms = len(units["arm"].unique())
    parts = [schema.empty_table()]
    for repeat in range(plan["repeated_splits"] if len(units) else 0):
        is_judged = (np.random.default_rng([abs(plan["split"]["seed"]), repeat]).random(len(groups)) < 0.5)[group]
        training = units.filter(~is_judged)
        sizes = training["arm"].value_counts().field("counts").to_pylist()
        if len(sizes) == arms and min(sizes) >= plan["min_training_units"]:
            parts += [
                part.select(schema.names).cast(schema)
                for part in _scores(plan, training, units.filter(is_judged), repeat)
            ]
    return pa.concat_tables(parts)


def _scores(plan: Plan, training: pa.Table, judged: pa.Table, repeat: int) -> list[pa.Table]:
    model = train_learner(plan, learner_of(plan["learners"][0]), training, cross_fit=False)
    effects, outcomes = model.predict(judged), model.predict_outcomes(judged)
    return [
        pa.table(
            {
                "repeat": pa.repeat(repeat, len(judged)),
                "arm": pa.repeat(arm, len(judged)),
                "unit_id": judged["unit_id"],
                "round": judged["round"],
                "uplift": effects[arm],
                "outcome_control": outcomes[model.control],
                "outcome_treated": outcomes[arm],
            }
        )
        for arm in model.arms
    ]
