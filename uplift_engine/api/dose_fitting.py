"""Training from Python where the treatment is an amount."""

from collections.abc import Mapping, Sequence
from typing import Any

from uplift_engine.errors import UpliftError
from uplift_engine.learners.doses.model import DoseModel
from uplift_engine.learners.doses.residuals import DoseRoles
from uplift_engine.learners.doses.training import train_doses
from uplift_engine.learners.learner import Learner
from uplift_engine.tables import to_arrow


def fit_doses(
    data: Any,
    *,
    features: Sequence[str],
    dose: str,
    outcome: str,
    learner: str | Mapping[str, Any] | Learner = "auto",
    observational: bool = False,
    seed: int = 0,
    fold: str | None = None,
    cluster: str | None = None,
    weight: str | None = None,
    **for_arms: Any,
) -> DoseModel:
    """`uplift_engine.fit` describes the arguments."""
    refuse_arms(for_arms)
    roles = DoseRoles(dose, outcome, fold, cluster, weight)
    table = to_arrow(data, [*features, *roles.columns])
    [model] = train_doses(table, features, roles, [learner], observational=observational, seed=seed)
    return model


def refuse_arms(arguments: Mapping[str, Any]) -> None:
    if given := [name for name, value in arguments.items() if value is not None]:
        raise UpliftError(f"`{given[0]}` is for arms, and `dose` takes their place. Give only one of the two.")
