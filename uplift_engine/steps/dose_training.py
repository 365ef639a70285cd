"""The Python models that learn from a dose: `<experiment>_model` and `<experiment>_dose_residuals`."""

import json
from functools import partial
from typing import Any

import pyarrow as pa

from uplift_engine.declaration.learning import learner_of
from uplift_engine.declaration.plan import Plan
from uplift_engine.engines.rows import Rows, table_of
from uplift_engine.errors import UpliftError
from uplift_engine.expressions.doses.checks import RESIDUALS
from uplift_engine.learners.cross_fitting import FoldModels
from uplift_engine.steps.extract import affordable_rows, even_extract, weight_of
from uplift_engine.steps.model_facts import facts_of
from uplift_engine.steps.python_step import python_step
from uplift_engine.steps.spec import read_spec
from uplift_engine.steps.training import STORED_MODELS, Training, has_enough, new_models, stored_row

STRATUM = "uplift_stratum"
_UNITS_FOR_CHECKS = 200_000  # more could only show a misfit too small to matter
_RESIDUALS = pa.schema(RESIDUALS)


@python_step(STORED_MODELS)
def train_if_needed(spec: Rows, frame: Rows, stored: Rows | None) -> pa.Table:
    run = read_spec(spec)
    columns = ["dose", "outcome", "fold", "cluster_id", STRATUM, *run.plan.feature_names]
    return new_models(run, stored, frame, columns, affordable_rows(run.plan, columns), _stored_models)


def has_strata(plan: Plan) -> bool:
    """Whether the doses were drawn from a distribution of each round's or stratum's own."""
    return not plan.observational and bool(plan.assignments.is_stratified or plan.assignments.round)


def _stored_models(plan: Plan, training: Training) -> list[dict[str, Any]]:
    from uplift_engine.learners.doses.residuals import DoseRoles
    from uplift_engine.learners.doses.training import train_doses

    strata = STRATUM if has_strata(plan) else None
    roles = DoseRoles("dose", "outcome", "fold", "cluster_id", strata=strata, weight=weight_of(training.final.rows))
    learners = [learner_of(choice) for choice in plan.learners]

    def learn(rows: pa.Table, **options: Any) -> list[Any]:
        settings: dict[str, Any] = {"observational": plan.observational, "seed": plan.seed}
        return list(train_doses(rows, plan.feature_names, roles, learners, **settings, **options))

    try:
        models = learn(training.final.rows, evaluates_own_units=not training.is_cross_fitted)
        folds = training.held_out(partial(learn, grid=models[0].doses))
    except UpliftError as error:
        raise UpliftError(f"The models of {plan.name}: {error}") from error
    return [
        stored_row(choice, place, model, folds and FoldModels([each[place] for each in folds.models]), training)
        | {"facts": json.dumps(facts_of(model.as_arms(), is_deciding=place == 0))}
        for place, (choice, model) in enumerate(zip(plan.learners, models, strict=True))
    ]


@python_step(_RESIDUALS)
def dose_residuals(spec: Rows, units: Rows) -> pa.Table:
    """No rows where nothing can be learned: the checks that follow then say why."""
    from uplift_engine.learners.doses.residuals import DoseRoles, cross_fitted_residuals

    plan, observed = read_spec(spec).plan, units.where("outcome is not null")
    if plan.misused_features or not has_enough(plan, observed, counted="true"):
        return _RESIDUALS.empty_table()
    columns = ["dose", "outcome", "fold", "cluster_id", *plan.feature_names, *filter(None, [plan.placebo])]
    sample = even_extract(observed, columns, min(_UNITS_FOR_CHECKS, affordable_rows(plan, columns))).rows
    roles = DoseRoles("dose", "outcome", "fold", "cluster_id")
    found = cross_fitted_residuals(sample, plan.feature_names, roles, plan.placebo, plan.seed)
    return table_of({name: pa.array(values, from_pandas=True) for name, values in found.items()}, _RESIDUALS)
