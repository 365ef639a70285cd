"""The Python model `<experiment>_model`: adds a version when what the models learn from has changed."""

import json
from typing import TYPE_CHECKING, Any

import duckdb
import pyarrow as pa

from uplift_engine.declaration.learning import learner_of, model_name
from uplift_engine.declaration.plan import Plan
from uplift_engine.errors import UpliftError
from uplift_engine.warehouse.extract import Extract, Select, extract, selecting, wanted_rows, weight_of
from uplift_engine.warehouse.model_facts import facts_of, newest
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

Version = dict[str, Any]


def train_if_needed(
    session: duckdb.DuckDBPyConnection, dbt: Any, spec: duckdb.DuckDBPyRelation, frame: duckdb.DuckDBPyRelation
) -> pa.Table:
    return new_models(read_spec(spec), latest_version(session, dbt), selecting(session, frame))


def new_models(run: Spec, latest: Version | None, select: Select) -> pa.Table:
    """The rows to add to the stored models."""
    plan = run.plan
    if run.is_empty_run or is_settled(run, latest) or not has_enough(plan, select):
        return STORED_MODELS.empty_table()
    columns = [*ROLES, *plan["features"]]
    limit = wanted_rows(plan, columns, plan["learners"])
    training = extract(select, columns, limit, "split = 'train'")
    everyone = extract(select, columns, limit) if plan["refit"] else None
    version = next_version(run, latest, training.units, (everyone or training).fingerprint)
    if version is None:
        return STORED_MODELS.empty_table()
    models = [_stored_model(plan, position, training, everyone) for position in range(len(plan["learners"]))]
    return pa.Table.from_pylist([version | each for each in models], STORED_MODELS)


def serving_models(run: Spec, model: duckdb.DuckDBPyRelation, frame: Select) -> list[dict[str, Any]]:
    """The newest version's rows. Where today's units were too few to train on, it learnt from others, and is idle."""
    stored = [] if run.is_empty_run else newest(model).to_arrow_table().to_pylist()
    is_declared = stored and run.plan["retrain"] == "manual" and stored[0]["declaration_hash"] == run.plan["model_hash"]
    return stored if is_declared or has_enough(run.plan, frame) else []


def has_enough(plan: Plan, select: Select) -> bool:
    sizes = select("select count(case when split = 'train' then 1 end) as units from frame group by arm")["units"]
    return min(sizes.to_pylist(), default=0) >= plan["min_training_units"]


def latest_version(session: duckdb.DuckDBPyConnection, dbt: Any) -> Version | None:
    stored = f"select model_version, declaration_hash, rows_hash from {dbt.this} order by 1 desc limit 1"
    return next(iter(session.sql(stored).to_arrow_table().to_pylist()), None) if dbt.is_incremental else None


def is_settled(run: Spec, latest: Version | None) -> bool:
    """Whether the stored version serves whatever the rows are, so that none need be read."""
    return run.plan["retrain"] == "manual" and _has_same_declaration(run, latest)


def next_version(run: Spec, latest: Version | None, units: int, rows_hash: str) -> Version | None:
    """What identifies a version that learns from these rows; None while the stored one still serves."""
    if latest and _has_same_declaration(run, latest) and latest["rows_hash"] == rows_hash:
        return None
    return {
        "model_version": latest["model_version"] + 1 if latest else 1,
        "trained_at": run.built_at,
        "training_units": units,
        "declaration_hash": run.plan["model_hash"],
        "rows_hash": rows_hash,
    }


def _has_same_declaration(run: Spec, latest: Version | None) -> bool:
    """A request to retrain counts as a change."""
    if latest is None or run.is_retrain_requested:
        return False
    return latest["declaration_hash"] == run.plan["model_hash"]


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
