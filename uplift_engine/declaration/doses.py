"""What changes in a declaration when the treatment is an amount."""

from collections.abc import Callable
from typing import Any, Self

from pydantic import ValidationInfo, model_validator

from uplift_engine.declaration.decisions import EVERY_ARM, DecisionSettings
from uplift_engine.declaration.evaluation import EvaluationSettings
from uplift_engine.declaration.learning import LearningSettings, learner_of, model_name
from uplift_engine.declaration.observational import ObservationalSettings
from uplift_engine.errors import UpliftError


class DoseSettings(DecisionSettings, EvaluationSettings, LearningSettings, ObservationalSettings):
    @model_validator(mode="wrap")
    @classmethod
    def _with_dose_learners(cls, declared: Any, handler: Callable[[Any], Self], info: ValidationInfo) -> Self:
        assignments = declared.get("assignments") if isinstance(declared, dict) else None
        if not isinstance(assignments, dict) or not assignments.get("dose"):
            return handler(declared)
        settings = handler(declared | {"learners": []})
        learners = declared.get("learners") or ["auto"]
        settings.learners = learners if info.context else _dose_learners(learners)
        settings._price_the_dose()
        settings._refuse_what_needs_arms()
        return settings

    def _price_the_dose(self) -> None:
        costs, names = self.economics.cost, (EVERY_ARM, "dose", str(self.assignments.dose).lower())
        if len(costs) > 1 or any(name.lower() not in names for name in costs):
            raise ValueError("economics.cost: a dose has one cost, for each unit of it; write it as `cost: 0.05`")
        self.economics.cost = dict(zip([EVERY_ARM], costs.values(), strict=False))
        if any(cost.on_conversion or isinstance(cost.each, str) for cost in costs.values()):
            raise ValueError("economics.cost: for a dose, give a number as `each`, or a `revenue_share`")

    def _refuse_what_needs_arms(self) -> None:
        used = {
            "covariate": self.covariate,
            "other_outcomes": self.other_outcomes,
            "assignments.received": self.assignments.received,
            "assignments.weight": self.assignments.weight,
            "outcome.cap": self.outcome.cap,
            "outcome.censored": self.outcome.censored,
            "outcome.duration": self.outcome.duration,
            "effect_on": self.effect_on != "everyone",
            "refit": self.refit,
            "scoring": self.scoring != "python",
            "reasons": self.reasons,
            "repeated_splits": self.repeated_splits,
            "economics.significant_only": self.economics.significant_only,
            "policy.follow: tree": self.policy.follow == "tree",
        }
        if keys := [key for key, value in used.items() if value]:
            raise ValueError(f"`{keys[0]}` is for experiments with arms, and this one has a dose; remove it")


def _dose_learners(choices: Any) -> list[Any]:
    from uplift_engine.learners.doses.learner import Discretised, find_dose_learner

    if not isinstance(choices, list) or not all(
        isinstance(choice.get("name") if isinstance(choice, dict) else choice, str) for choice in choices
    ):
        raise ValueError("learners: give a list of names, or of mappings with `name` and options")
    try:
        first, *_ = (find_dose_learner(learner_of(choice)) for choice in choices)
    except UpliftError as error:
        raise ValueError(f"learners: {error}") from None
    if isinstance(first, Discretised):
        raise ValueError("learners: the first one chooses doses, so put auto, dose_polynomial or dose_network first")
    if len(set(map(model_name, choices))) < len(choices):
        raise ValueError("learners: a name appears twice; give one its own, as {name: other, learner: dose_network}")
    return choices
