"""The declaration as macros and Python models read it: defaults filled in, names resolved, times in UTC."""

import hashlib
import json
from datetime import datetime
from typing import Any

from uplift_engine import __version__
from uplift_engine.conventions import FOLDS, MAX_ARMS, MAX_CROSS_FITTED, MAX_LEVELS_REPORTED
from uplift_engine.declaration.experiment import Experiment

Plan = dict[str, Any]

MIN_TRAINING_UNITS = 20  # in each arm


def digest(text: str) -> str:
    return hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()


def make_plan(name: str, declared: Any, experiment: Experiment) -> Plan:
    plan = experiment.model_dump(mode="json", exclude={"attributes"})
    plan |= {
        "name": name,
        "engine_version": __version__,
        "declaration_hash": digest(str(declared)),  # the macro `synced` takes the same hash of the project's vars
        "tables_hash": _tables_hash(experiment),
        "inputs": [
            each.model_dump(mode="json") | {"outputs": each.outputs, "is_attribute": each in experiment.attributes}
            for each in experiment.inputs
        ],
        "columns": experiment.column_names,
        "features": experiment.feature_names,
        "scores": experiment.score_names,
        "misused_features": experiment.misused_features,
        "trains": experiment.trains,
        "folds": FOLDS,
        "max_cross_fitted": 0 if experiment.split.is_declared else MAX_CROSS_FITTED,
        "max_arms": MAX_ARMS,
        "max_levels": MAX_LEVELS_REPORTED,
        "min_training_units": MIN_TRAINING_UNITS,
    }
    assignments = experiment.assignments
    plan["assignments"] |= {"arms": assignments.arms, "planned_shares": assignments.planned_shares}
    plan["outcome"]["aggregate"] = experiment.outcome.aggregate
    if isinstance(experiment.observed_until, datetime):
        plan["observed_until"] = str(experiment.in_utc(experiment.observed_until))
    if experiment.audience and experiment.audience.as_of:
        plan["audience"]["as_of"] = str(experiment.in_utc(experiment.audience.as_of))
    return plan | {"model_hash": model_hash(plan)}


def model_hash(plan: Plan) -> str:
    """Changes when the declaration asks for other models. Each stored model holds it."""
    settings = [plan[key] for key in ("tables_hash", "learners", "seed", "refit", "scoring")]
    return digest(json.dumps(settings, sort_keys=True))


def _tables_hash(experiment: Experiment) -> str:
    """Changes when the training rows come to mean something else. A release that adds a default does not change it."""
    meaning = {"assignments", "outcome", "features", "split", "time_zone", "observational"}
    return digest(
        json.dumps(experiment.model_dump(mode="json", include=meaning, exclude_defaults=True), sort_keys=True)
    )
