"""A valid declaration with its name and its warehouse: all that macros and Python steps know of an experiment."""

import hashlib
import json
from datetime import datetime
from typing import Any

import yaml

from uplift_engine import __version__
from uplift_engine.conventions import (
    FOLDS,
    LEAST_AT_HORIZON,
    MAX_ARMS,
    MAX_CROSS_FITTED,
    MAX_LEVELS_REPORTED,
    MIN_TRAINING_UNITS,
    MOST_CENSORED_FOR_EACH,
    POLICY_FORMAT,
    most_copied_rows,
)
from uplift_engine.declaration.experiment import Experiment, validate
from uplift_engine.declaration.outcome import Measured

_UNLEARNED = {"outcome": {"label"}, "assignments": {"received"}}
_ONLY_VALUING = {"label", "value", "max_increase", "max_decrease"}


def digest(text: str) -> str:
    return hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()


class Plan(Experiment):
    name: str
    declared: Any  # as it stands in dbt_project.yml
    warehouse: str = "duckdb"
    contact_cap: int | None = None
    rivals: tuple[str, ...] = ()  # the experiments that it shares the cap with

    @classmethod
    def of(cls, name: str, declared: Any, experiment: Experiment) -> Plan:
        return cls.model_construct(experiment.model_fields_set, **dict(experiment), name=name, declared=declared)

    @classmethod
    def from_json(cls, text: str) -> Plan | None:
        """Of `for_macros`. None where another release wrote it."""
        stored = json.loads(text)
        if stored["engine_version"] != __version__:
            return None
        experiment, _ = validate(declared := yaml.safe_load(stored["declared"]), loads_learners=False)
        settled = {key: stored[key] for key in ("warehouse", "scoring", "contact_cap")}
        return cls.of(stored["name"], declared, experiment).model_copy(update=settled) if experiment else None

    @property
    def declaration_hash(self) -> str:
        return digest(str(self.declared))  # the macro `synced` takes the same hash of the project's vars

    @property
    def model_hash(self) -> str:
        """Changes when the declaration asks for other models, and not when a release adds a default."""
        meaning = {"assignments", "outcome", "features", "split", "time_zone", "observational"}
        settings = self.model_dump(mode="json", include=meaning, exclude=_UNLEARNED, exclude_defaults=True)
        for each in self.further:
            if each.is_learned and each.source:
                settings[each.model] = each.source.model_dump(mode="json", exclude=_ONLY_VALUING, exclude_defaults=True)
        tables = json.dumps(settings, sort_keys=True)
        return digest(json.dumps([digest(tables), self.learners, self.seed, self.refit, self.scoring], sort_keys=True))

    @property
    def max_cross_fitted(self) -> int:
        return 0 if self.split.is_declared else MAX_CROSS_FITTED

    def for_macros(self) -> dict[str, Any]:
        """With defaults filled in, names resolved and times in UTC."""
        plan = self.model_dump(mode="json", exclude={"attributes", "declared", "report", "other_outcomes"})
        derived = ("declaration_hash", "model_hash", "misused_features", "trains", "max_cross_fitted", "row_columns")
        plan |= {name: getattr(self, name) for name in derived} | {
            "declared": yaml.safe_dump(self.declared, sort_keys=False),
            "engine_version": __version__,
            "inputs": [
                each.model_dump(mode="json") | {"outputs": each.outputs, "is_attribute": each in self.attributes}
                for each in self.inputs
            ],
            "columns": self.column_names,
            "features": self.feature_names,
            "scores": self.score_names,
            "further": [
                vars(each) | {"model": each.model, "source": each.source and _for_macros(each.source)}
                for each in self.further
            ],
            "ratios": {
                name: other.model_dump(mode="json") for name, other in self.other_outcomes.items() if other.ratio
            },
            "folds": FOLDS,
            "salt": 1_009 + int(digest(self.name)[:3], 16),
            "least_at_horizon": LEAST_AT_HORIZON,
            "most_censored_for_each": MOST_CENSORED_FOR_EACH,
            "policy_format": POLICY_FORMAT,
            "max_small_units": MAX_CROSS_FITTED,
            "max_copied_units": most_copied_rows(len(self.column_names)),
            "max_arms": MAX_ARMS,
            "max_levels": MAX_LEVELS_REPORTED,
            "min_training_units": MIN_TRAINING_UNITS,
        }
        plan["assignments"] |= {
            name: getattr(self.assignments, name) for name in ("arms", "planned_shares", "is_stratified")
        }
        plan["outcome"] = _for_macros(self.outcome) | {
            "name": self.outcome.name,
            "is_censored": self.outcome.is_censored,
        }
        if isinstance(self.observed_until, datetime):
            plan["observed_until"] = str(self.in_utc(self.observed_until))
        if self.audience and isinstance(self.audience.as_of, datetime):
            plan["audience"]["as_of"] = str(self.in_utc(self.audience.as_of))
        return plan


def _for_macros(outcome: Measured) -> dict[str, Any]:
    return outcome.model_dump(mode="json") | {"aggregate": outcome.aggregate}
