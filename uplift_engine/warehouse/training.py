"""The Python model `<experiment>_model`: adds a version when what the models learn from has changed."""

import json
from typing import TYPE_CHECKING, Any

import duckdb
import pyarrow as pa

from uplift_engine.declaration.learning import learner_of, model_name
from uplift_engine.declaration.plan import Plan, digest
from uplift_engine.errors import UpliftError
from uplift_engine.warehouse.model_facts import facts_of
from uplift_engine.warehouse.spec import Spec, read_spec
from uplift_engine.warehouse.sql import quote

if TYPE_CHECKING:
    from uplift_engine.learners.model import UpliftModel

STORED_MODELS = pa.schema(
    {
        "model_version": pa.int32(),
        "model": pa.string(),
        "position": pa.int32(),
        "trained_at": pa.timestamp("us"),
        "training_units": pa.int64(),
        "declaration_hash": pa.string(),
        "rows_hash": pa.string(),
        "learner": pa.string(),
        "is_binary": pa.bool_(),
        "control_mean": pa.float64(),
        "summary": pa.string(),
        "facts": pa.large_string(),
        "artifact": pa.large_binary(),
        "held_out_artifact": pa.large_binary(),
        "scores_sql": pa.large_string(),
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

    rows = frame if plan["refit"] else frame.filter("split = 'train'")
    version = new_version(session, dbt, run, rows, columns)
    if version is None:
        return STORED_MODELS.empty_table()
    training = frame.filter("split = 'train'").select(columns).to_arrow_table()
    everyone = frame.select(columns).to_arrow_table() if plan["refit"] else None
    models = [_stored_model(plan, position, training, everyone) for position in range(len(plan["learners"]))]
    return pa.Table.from_pylist([version | each for each in models], STORED_MODELS)


def new_version(
    session: duckdb.DuckDBPyConnection, dbt: Any, run: Spec, rows: duckdb.DuckDBPyRelation, columns: str
) -> dict[str, Any] | None:
    """What identifies a version that learns from these rows; None while the stored one still serves."""
    tally = f"count(*) filter (split = 'train'), sum(hash({columns}))::varchar"
    [(units, rows_hash)] = rows.aggregate(tally).fetchall()
    settings = [run.plan[key] for key in ("tables_hash", "learners", "seed", "refit", "scoring")]
    version = {
        "model_version": 1,
        "trained_at": run.built_at,
        "training_units": units,
        "declaration_hash": digest(json.dumps(settings, sort_keys=True)),
        "rows_hash": rows_hash,
    }
    stored = f"select model_version, declaration_hash, rows_hash from {dbt.this} order by 1 desc limit 1"
    watched = ["declaration_hash"] + (["rows_hash"] if run.plan["retrain"] == "auto" else [])
    for latest in session.sql(stored).to_arrow_table().to_pylist() if dbt.is_incremental else []:
        if not run.is_retrain_requested and all(latest[key] == version[key] for key in watched):
            return None
        version["model_version"] = latest["model_version"] + 1
    return version


def _stored_model(plan: Plan, position: int, training: pa.Table, everyone: pa.Table | None) -> dict[str, Any]:
    """`artifact` scores the audience. Where that is a refit, the model that can be judged is kept beside it."""
    from uplift_engine.warehouse.scoring_sql import scores_sql

    choice = plan["learners"][position]
    try:
        judged = train_learner(plan, learner_of(choice), training, cross_fit=position == 0)
        model = judged if everyone is None else train_learner(plan, learner_of(choice), everyone, cross_fit=False)
        held_out = None if everyone is None else judged
        return {
            "model": model_name(choice),
            "position": position,
            "learner": model.summary["learner"],
            "is_binary": model.summary["outcome"] == "binary",
            "control_mean": judged.summary["control_mean"],
            "summary": json.dumps(model.summary),
            "facts": json.dumps(facts_of(model, is_deciding=position == 0)),
            "artifact": model.to_bytes(),
            "held_out_artifact": held_out and held_out.to_bytes(),
            "scores_sql": scores_sql(model, held_out) if plan["scoring"] == "sql" else None,
        }
    except UpliftError as error:
        raise UpliftError(f"The model {model_name(choice)} of {plan['name']}: {error}") from error


def train_learner(plan: Plan, learner: dict[str, Any], rows: pa.Table, cross_fit: bool) -> "UpliftModel":
    from uplift_engine.learners.training import train

    return train(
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
        cluster="cluster_id",
        transformed_outcome="transformed_outcome",
        cross_fit=cross_fit,
    )
