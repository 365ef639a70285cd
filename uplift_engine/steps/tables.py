"""The guarded tables, from the assignment log to the frame."""

from collections.abc import Iterator

from uplift_engine.declaration.experiment import Experiment
from uplift_engine.steps.step import VIEW, Step, named

_GRAIN = ("unit_id", "round")
_UNIT = {"unit_id": "The unit's id.", "round": "The round of a recurring campaign; empty in a one-off experiment."}
_DESIGN = {
    "arm": "The arm received.",
    "assigned_at": "The time of the first assignment, in UTC.",
    "split": "`train` or `holdout`. Unused where models are cross-fitted.",
    "fold": "0 to 4, for cross-fitting.",
    "probability": "The design probability of the arm received.",
    "cluster_id": "What standard errors are clustered by; NULL where rows are independent.",
}
_OUTCOME = {"outcome": "The outcome; 0 where there was no event."}


def steps(experiment: Experiment) -> Iterator[Step]:
    yield Step("spec", "One row: the declaration as JSON, once its columns are found. Python models read it.")
    yield Step(
        "units",
        "One row per unit and round in the log, those left out included, with its outcome and features, unchecked.",
    )
    is_dose, is_observational = bool(experiment.assignments.dose), experiment.observational
    yield Step(
        "checks",
        "This experiment's rows of `uplift_checks`, and of the views that hold the checks' measurements.",
        parts=named(
            checks=True,
            outcome_type=True,
            balance=experiment.inputs and not (is_dose and is_observational),
            fingerprint=experiment.is_reusable,
            diagnostics=is_observational and not is_dose,
        ),
    )
    yield Step(
        "frame",
        "One row per unit and round with a known outcome, with its features by name. Empty while a check fails.",
        VIEW,
        columns=_UNIT | _DESIGN | _OUTCOME | {"transformed_outcome": "Outcome over probability, negated for control."},
        grain=_GRAIN,
    )
    if experiment.audience:
        yield Step(
            "audience",
            "One row per unit to score now, with its features by name.",
            columns={"unit_id": _UNIT["unit_id"], "as_of": "The features are from before this time, in UTC."},
            grain=("unit_id",),
        )
