"""The Python model `<experiment>_model`: adds a version when what the models learn from has changed."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from uplift_engine.conventions import FOLDS, MIN_TRAINING_UNITS
from uplift_engine.declaration.learning import LearnerChoice, learner_of, model_name
from uplift_engine.declaration.plan import Plan
from uplift_engine.engines.rows import Rows
from uplift_engine.errors import UpliftError
from uplift_engine.learners import storage
from uplift_engine.learners.cross_fitting import with_and_without_each_fold, without_each_fold
from uplift_engine.steps.extract import Extract, extract, wanted_rows, weight_of
from uplift_engine.steps.model_facts import facts_of, newest
from uplift_engine.steps.python_step import python_step
from uplift_engine.steps.spec import Spec, read_spec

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
_ARM_SET = "uplift_arm_set"
_THREAD_SAFE = ({"name": "auto"}, {"name": "response"})  # which run no estimator of the user's and no compiled kernel


@dataclass(frozen=True)
class Training:
    """The rows that the deciding model learns from, and how it is evaluated."""

    final: Extract
    without_holdout: Extract | None = None  # for a refit, the rows of the model that is evaluated
    is_cross_fitted: bool = False

    def fits(self, learn: Callable[[pa.Table], Any], is_thread_safe: bool) -> tuple[Any, Any]:
        """The final model, and what `held_out` gives."""
        if self.is_cross_fitted:
            return with_and_without_each_fold(self.final.rows, learn, is_thread_safe)
        return learn(self.final.rows), self.held_out(learn)

    def held_out(self, learn: Callable[[pa.Table], Any]) -> Any:
        """The model or the fold models that are evaluated in the final model's place, if any."""
        if self.is_cross_fitted:
            return without_each_fold(self.final.rows, learn)
        return self.without_holdout and learn(self.without_holdout.rows)


Learn = Callable[[Plan, Training], list[dict[str, Any]]]  # gives a stored row for each learner


@python_step(STORED_MODELS)
def train_if_needed(spec: Rows, frame: Rows, stored: Rows | None) -> pa.Table:
    run = read_spec(spec)
    columns = [
        *role_columns(frame),
        *run.plan.feature_names,
        *(each.column for each in run.plan.further if each.is_learned),
    ]
    return new_models(run, stored, frame, columns, wanted_rows(run.plan, columns, run.plan.learners), _stored_models)


def role_columns(frame: Rows) -> list[str]:
    differ = _ARM_SET in frame.schema.names and len(frame.query(f"select distinct {_ARM_SET} from frame limit 2")) > 1
    return [*_ROLES, _ARM_SET] if differ else [*_ROLES]


def new_models(run: Spec, stored: Rows | None, frame: Rows, columns: list[str], limit: int, learn: Learn) -> pa.Table:
    """The rows to add to the stored models: none while the newest version still serves."""
    plan, known = run.plan, "model_version, declaration_hash, rows_hash, summary"
    [latest, *_] = (stored and newest(stored, known)) or [{"model_version": 0}]
    is_unchanged = latest.get("declaration_hash") == plan.model_hash and not run.is_retrain_requested
    if is_unchanged and json.loads(latest["summary"]).get("cross_fitted"):
        is_unchanged = plan.max_cross_fitted > 0  # a declared holdout of 0.3 leaves the declaration's hash as it is
    if run.is_empty_run or (is_unchanged and plan.retrain == "manual") or not has_enough(plan, frame):
        return STORED_MODELS.empty_table()
    training = _training(plan, frame, columns, limit)
    if is_unchanged and latest["rows_hash"] == training.final.fingerprint:
        return STORED_MODELS.empty_table()
    version = {
        "model_version": latest["model_version"] + 1,
        "trained_at": run.built_at,
        "training_units": (training.without_holdout or training.final).units,
        "declaration_hash": plan.model_hash,
        "rows_hash": training.final.fingerprint,
    }
    return pa.Table.from_pylist([version | each for each in learn(plan, training)], STORED_MODELS)


def _training(plan: Plan, frame: Rows, columns: list[str], limit: int) -> Training:
    if _can_cross_fit(plan, frame, limit):
        return Training(extract(frame, columns, limit), is_cross_fitted=True)
    without_holdout = extract(frame, columns, limit, "split = 'train'")
    return Training(extract(frame, columns, limit), without_holdout) if plan.refit else Training(without_holdout)


def _can_cross_fit(plan: Plan, frame: Rows, limit: int) -> bool:
    """Only a whole experiment can: a sample keeps rare responses, so who is in it depends on the outcomes."""
    if frame.query("select count(*) as units from frame")["units"][0].as_py() > min(limit, plan.max_cross_fitted):
        return False
    arms = frame.query("""
        select sum(units) - max(units) as fewest_left, count(*) as folds
        from (select arm, fold, count(*) as units from frame group by arm, fold) as cells group by arm""").to_pylist()
    return all(arm["fewest_left"] >= MIN_TRAINING_UNITS and arm["folds"] >= FOLDS - 1 for arm in arms)


def serving_models(run: Spec, model: Rows, frame: Rows) -> list[dict[str, Any]]:
    """The latest stored models, or none if the experiment is now too small to train on."""
    columns = "model, model_version, declaration_hash, artifact, held_out_artifact"
    stored = [] if run.is_empty_run else newest(model, columns)
    is_declared = stored and run.plan.retrain == "manual" and stored[0]["declaration_hash"] == run.plan.model_hash
    return stored if is_declared or has_enough(run.plan, frame) else []


def has_enough(plan: Plan, frame: Rows, counted: str = "split = 'train'") -> bool:
    """In each arm. A dose's arms are its lower and its upper half."""
    arms = frame.query("select count(distinct arm) as arms from frame")["arms"][0].as_py()

    def suffice(rows: str) -> bool:
        sizes = frame.query(f"select count(case when {counted} then 1 end) as units from {rows} group by arm")["units"]
        return len(sizes) == arms and min(sizes.to_pylist()) >= MIN_TRAINING_UNITS

    # The first rows mostly settle it, which spares hashing every unit for its split.
    return arms > 1 and (suffice("(select * from frame limit 20000) as first_rows") or suffice("frame"))


def stored_row(choice: LearnerChoice, position: int, model: Any, held_out: Any, training: Training) -> dict[str, Any]:
    """`artifact` is the deciding model. If that has seen every unit, `held_out_artifact` is evaluated instead."""
    model.summary.update(rows=training.final.units, cross_fitted=training.is_cross_fitted)
    if training.without_holdout:
        held_out.summary["rows"] = training.without_holdout.units
    return {
        "model": model_name(choice),
        "position": position,
        "learner": model.summary["learner"],
        "is_binary": model.summary["outcome"] == "binary",
        "control_mean": model.summary["control_mean"],
        "summary": json.dumps(model.summary),
        "artifact": model.to_bytes(),
        "held_out_artifact": held_out and storage.dump(held_out),
    }


def _stored_models(plan: Plan, training: Training) -> list[dict[str, Any]]:
    """The learners' models and, from the first learner, one for each further outcome that decisions weigh."""
    targets = [(choice, "outcome") for choice in plan.learners]
    first = learner_of(plan.learners[0])
    for each in (each for each in plan.further if each.is_learned):
        targets.append((first | {"name": each.model, "learner": first["name"]}, each.column))
    return [_stored_model(plan, position, *target, training) for position, target in enumerate(targets)]


def _stored_model(
    plan: Plan, position: int, choice: LearnerChoice, outcome: str, training: Training, **limits: Any
) -> dict[str, Any]:
    from uplift_engine.learners.model_sql import NotCompilable
    from uplift_engine.steps.scoring_sql import scores_sql

    learner = learner_of(choice) | limits
    learn = partial(train_learner, plan, learner, outcome=outcome)
    try:
        model, held_out = training.fits(learn, is_thread_safe=learner in _THREAD_SAFE)
        return stored_row(choice, position, model, held_out, training) | {
            "facts": json.dumps(facts_of(model, is_deciding=position == 0)),
            "scores_sql": scores_sql(model, held_out, plan.warehouse) if plan.scoring == "sql" else None,
        }
    except UpliftError as error:
        if isinstance(error, NotCompilable) and learner["name"] == "auto" and not limits:
            return _stored_model(plan, position, choice, outcome, training, trees=False)
        raise UpliftError(f"The model {model_name(choice)} of {plan.name}: {error}") from error


def train_learner(plan: Plan, learner: dict[str, Any], rows: pa.Table, outcome: str = "outcome") -> UpliftModel:
    from uplift_engine.learners.training import train

    return train(
        rows,
        features=plan.feature_names,
        arm="arm",
        control=plan.assignments.control,
        outcome=outcome,
        learner=learner,
        observational=plan.observational,
        seed=plan.seed,
        probability="probability",
        fold="fold",
        cluster="cluster_id",
        weight=weight_of(rows),
        transformed_outcome="transformed_outcome" if outcome == "outcome" else None,
        arm_set=_ARM_SET if _ARM_SET in rows.column_names else None,
    )
