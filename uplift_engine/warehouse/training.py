"""The Python model `<experiment>_model`: adds a version when what the models learn from has changed."""

import json
from typing import Any

import duckdb
import pyarrow as pa

from uplift_engine.declaration.plan import Plan, digest
from uplift_engine.warehouse.spec import Spec, read_spec
from uplift_engine.warehouse.sql import quote

STORED_MODELS = pa.schema(
    {
        "model_version": pa.int32(),
        "model": pa.string(),
        "position": pa.int32(),
        "trained_at": pa.timestamp("us"),
        "training_units": pa.int64(),
        "declaration_hash": pa.string(),
        "rows_hash": pa.string(),
        "summary": pa.string(),
        "artifact": pa.large_binary(),
    }
)
_ROLES = ("arm", "outcome", "probability", "fold", "transformed_outcome", "cluster_id")


def train_if_needed(
    session: duckdb.DuckDBPyConnection, dbt: Any, spec: duckdb.DuckDBPyRelation, frame: duckdb.DuckDBPyRelation
) -> pa.Table:
    """The rows to add to the stored models."""
    run = read_spec(spec)
    plan = run.plan
    columns = ", ".join(map(quote, [*_ROLES, *plan["features"]]))
    [(smallest_arm,)] = frame.aggregate("count(*) filter (split = 'train') as n", "arm").min("n").fetchall()
    if run.is_empty_run or (smallest_arm or 0) < plan["min_training_units"]:
        return STORED_MODELS.empty_table()

    rows = frame.filter("split = 'train'").select(columns)
    [(units, rows_hash)] = rows.aggregate(f"count(*), sum(hash({columns}))::varchar").fetchall()
    version = {
        "model_version": 1,
        "trained_at": run.built_at,
        "training_units": units,
        "declaration_hash": digest(json.dumps([plan["tables_hash"], plan["learners"], plan["seed"]])),
        "rows_hash": rows_hash,
    }
    if dbt.is_incremental:
        stored = f"select model_version, declaration_hash, rows_hash from {dbt.this} order by 1 desc limit 1"
        for latest in session.sql(stored).to_arrow_table().to_pylist():
            if not _is_outdated(latest, version, run):
                return STORED_MODELS.empty_table()
            version["model_version"] = latest["model_version"] + 1
    return pa.Table.from_pylist([version | each for each in _train(plan, rows.to_arrow_table())], STORED_MODELS)


def _is_outdated(latest: dict[str, Any], current: dict[str, Any], run: Spec) -> bool:
    watched = ["declaration_hash"] + (["rows_hash"] if run.plan["retrain"] == "auto" else [])
    return run.is_retrain_requested or any(latest[key] != current[key] for key in watched)


def _train(plan: Plan, rows: pa.Table) -> list[dict[str, Any]]:
    from uplift_engine.learners.training import train

    models = []
    for position, learner in enumerate(plan["learners"]):
        model = train(
            rows,
            features=plan["features"],
            arm="arm",
            control=plan["assignments"]["control"],
            outcome="outcome",
            learner=learner,
            observational=plan["observational"],
            seed=plan["seed"],
            probability="probability",
            fold="fold",
            cluster="cluster_id" if rows["cluster_id"].null_count == 0 else None,
            transformed_outcome="transformed_outcome",
            cross_fit=position == 0,
        )
        summary, artifact = json.dumps(model.summary), model.to_bytes()
        models.append({"model": learner, "position": position, "summary": summary, "artifact": artifact})
    return models
