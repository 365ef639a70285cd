"""The Python model `<experiment>_model`: adds a version when what the models learn from has changed."""

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from uplift_engine.declaration.learning import learner_of, model_name
from uplift_engine.declaration.plan import Plan
from uplift_engine.errors import UpliftError
from uplift_engine.warehouse.extract import Extract, extract, wanted_rows, weight_of
from uplift_engine.warehouse.model_facts import facts_of, newest
from uplift_engine.warehouse.python_step import python_step
from uplift_engine.warehouse.rows import Rows
from uplift_engine.warehouse.spec import Spec, dialect_of, read_spec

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
ROLES = ("arm", "outcome", "probability", "fold", "transformed_outcome", "cluster_id")

# The stored rows of the models that learn from the training units and, for a refit, from everyone.
Learn = Callable[[Plan, Extract, Extract | None], list[dict[str, Any]]]


@python_step(STORED_MODELS)
def train_if_needed(spec: Rows, frame: Rows, stored: Rows | None) -> pa.Table:
    run = read_spec(spec)
    columns = [*ROLES, *run.plan["features"]]
    return new_models(run, stored, frame, columns, wanted_rows(run.plan, columns, run.plan["learners"]), _stored_models)


def new_models(run: Spec, stored: Rows | None, frame: Rows, columns: list[str], limit: int, learn: Learn) -> pa.Table:
    """The rows to add to the stored models: none while the newest version still serves."""
    plan = run.plan
    [latest, *_] = (stored and newest(stored, "model_version, declaration_hash, rows_hash")) or [{"model_version": 0}]
    is_unchanged = latest.get("declaration_hash") == plan["model_hash"] and not run.is_retrain_requested
    if run.is_empty_run or (is_unchanged and plan["retrain"] == "manual") or not has_enough(plan, frame):
        return STORED_MODELS.empty_table()
    training = extract(frame, columns, limit, "split = 'train'")
    everyone = extract(frame, columns, limit) if plan["refit"] else None
    rows_hash = (everyone or training).fingerprint
    if is_unchanged and latest["rows_hash"] == rows_hash:
        return STORED_MODELS.empty_table()
    version = {
        "model_version": latest["model_version"] + 1,
        "trained_at": run.built_at,
        "training_units": training.units,
        "declaration_hash": plan["model_hash"],
        "rows_hash": rows_hash,
    }
    return pa.Table.from_pylist([version | each for each in learn(plan, training, everyone)], STORED_MODELS)


def serving_models(run: Spec, model: Rows, frame: Rows) -> list[dict[str, Any]]:
    """The newest version's rows. Where today's units were too few to train on, it learnt from others, and is idle."""
    columns = "model, model_version, declaration_hash, artifact, held_out_artifact"
    stored = [] if run.is_empty_run else newest(model, columns)
    is_declared = stored and run.plan["retrain"] == "manual" and stored[0]["declaration_hash"] == run.plan["model_hash"]
    return stored if is_declared or has_enough(run.plan, frame) else []


def has_enough(plan: Plan, frame: Rows, counted: str = "split = 'train'") -> bool:
    """In each arm. A dose's arms are its lower and its upper half."""
    sizes = frame.query(f"select count(case when {counted} then 1 end) as units from frame group by arm")["units"]
    return len(sizes) > 1 and min(sizes.to_pylist()) >= plan["min_training_units"]


def _stored_models(plan: Plan, training: Extract, everyone: Extract | None) -> list[dict[str, Any]]:
    return [_stored_model(plan, position, training, everyone) for position in range(len(plan["learners"]))]


def _stored_model(
    plan: Plan, position: int, training: Extract, everyone: Extract | None, **limits: Any
) -> dict[str, Any]:
    """`artifact` scores the audience. Where that is a refit, the model that can be judged is kept beside it."""
    from uplift_engine.warehouse.model_sql import NotCompilable
    from uplift_engine.warehouse.scoring_sql import scores_sql

    choice = plan["learners"][position]
    learner = learner_of(choice) | limits
    try:
        judged = train_learner(plan, learner, training.rows, cross_fit=position == 0)
        model = train_learner(plan, learner, everyone.rows, cross_fit=False) if everyone else judged
        held_out = judged if everyone else None
        judged.summary["rows"], model.summary["rows"] = training.units, (everyone or training).units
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
            "scores_sql": scores_sql(model, held_out, dialect_of(plan)) if plan["scoring"] == "sql" else None,
        }
    except UpliftError as error:
        if isinstance(error, NotCompilable) and learner["name"] == "auto" and not limits:
            return _stored_model(plan, position, training, everyone, trees=False)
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
        weight=weight_of(rows),
        transformed_outcome="transformed_outcome",
        cross_fit=cross_fit,
    )
