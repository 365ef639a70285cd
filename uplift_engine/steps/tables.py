"""The guarded tables, from the assignment log to the frame."""

from collections.abc import Iterator

from uplift_engine.declaration.experiment import Experiment
from uplift_engine.steps.step import TABLE, VIEW, Step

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
        "logged",
        "One row per unit and round in the assignment log, including those left out.",
        columns=_UNIT | {"exclusion": "Why the unit is left out, if it is.", "log_rows": "Its rows in the raw log."},
    )
    yield Step("assignments", "One row per unit and round that counts.", VIEW, columns=_UNIT | _DESIGN)
    yield Step(
        "features",
        "One row per unit and round: its features from strictly before its assignment.",
        TABLE if any(each.is_table for each in experiment.inputs) else VIEW,
        columns=_UNIT,
    )
    yield Step(
        "outcomes",
        "One row per unit and round whose outcome is known.",
        TABLE if experiment.outcome.is_table else VIEW,
        columns=_UNIT | _OUTCOME,
    )
    if experiment.inputs and not (experiment.assignments.dose and experiment.observational):
        yield Step("balance", "This experiment's rows of `uplift_balance`.")
    yield Step("checks", "This experiment's rows of `uplift_checks`.")
    yield Step(
        "frame",
        "One row per unit and round with a known outcome, with its features by name. Built only if no check fails.",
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
