"""The Python models that learn from a dose: `<experiment>_model` and `<experiment>_dose_residuals`."""

import json
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

from uplift_engine.declaration.learning import learner_of, model_name
from uplift_engine.declaration.plan import Plan
from uplift_engine.errors import UpliftError
from uplift_engine.warehouse.extract import Extract, Select, affordable_rows, even_extract, selecting
from uplift_engine.warehouse.model_facts import facts_of
from uplift_engine.warehouse.spec import read_spec
from uplift_engine.warehouse.training import STORED_MODELS, is_settled, latest_version, next_version

STRATUM = "uplift_stratum"
_UNITS_FOR_CHECKS = 200_000  # more could only show a misfit too small to matter
_RESIDUALS = pa.schema(
    {"draw": pa.string()}
    | {f"{name}_{part}": pa.float64() for name in ("dose", "outcome", "placebo") for part in ("fit", "residual")}
)


def train_if_needed(
    session: duckdb.DuckDBPyConnection, dbt: Any, spec: duckdb.DuckDBPyRelation, frame: duckdb.DuckDBPyRelation
) -> pa.Table:
    """The rows to add to the stored models."""
    run = read_spec(spec)
    plan, units, latest = run.plan, selecting(session, frame), latest_version(session, dbt)
    if run.is_empty_run or is_settled(run, latest) or not _has_enough(plan, units, "split = 'train'"):
        return STORED_MODELS.empty_table()
    columns = ["dose", "outcome", "fold", "cluster_id", STRATUM, *plan["features"]]
    training = even_extract(units, columns, affordable_rows(plan, columns), "split = 'train'")
    version = next_version(run, latest, training.units, training.fingerprint)
    if version is None:
        return STORED_MODELS.empty_table()
    models = _stored_models(plan, training)
    return pa.Table.from_pylist([version | each for each in models], STORED_MODELS)


def has_strata(plan: Plan) -> bool:
    """Whether the doses were drawn from a distribution of each round's or stratum's own."""
    return not plan["observational"] and bool(plan["assignments"]["strata"] or plan["assignments"]["round"])


def _has_enough(plan: Plan, select: Select, where: str = "true") -> bool:
    """Among the lower doses and among the higher, as the check `training_units` has it."""
    sizes = select(f"select count(*) as units from frame where {where} group by arm")["units"].to_pylist()
    return len(sizes) == 2 and min(sizes) >= plan["min_training_units"]


def _stored_models(plan: Plan, training: Extract) -> list[dict[str, Any]]:
    from uplift_engine.learners.doses.residuals import DoseRoles
    from uplift_engine.learners.doses.training import train_doses

    roles = DoseRoles("dose", "outcome", "fold", "cluster_id", strata=STRATUM if has_strata(plan) else None)
    learners = [learner_of(choice) for choice in plan["learners"]]
    try:
        models = list(
            train_doses(
                training.rows,
                plan["features"],
                roles,
                learners,
                observational=plan["observational"],
                seed=plan["seed"],
                judges_own_units=True,
            )
        )
    except UpliftError as error:
        raise UpliftError(f"The models of {plan['name']}: {error}") from error
    for model in models:
        model.summary["rows"] = training.units
    return [
        {
            "model": model_name(choice),
            "position": position,
            "learner": model.summary["learner"],
            "is_binary": model.summary["outcome"] == "binary",
            "control_mean": model.summary["control_mean"],
            "facts": json.dumps(facts_of(model.as_arms(), is_deciding=position == 0)),
            "summary": json.dumps(model.summary),
            "artifact": model.to_bytes(),
        }
        for position, (choice, model) in enumerate(zip(plan["learners"], models, strict=True))
    ]


def dose_residuals(
    session: duckdb.DuckDBPyConnection, dbt: Any, spec: duckdb.DuckDBPyRelation, observed: duckdb.DuckDBPyRelation
) -> pa.Table:
    """No rows where nothing can be learned: the checks that follow then say why."""
    from uplift_engine.learners.doses.residuals import DoseRoles, cross_fitted_residuals

    plan, select = read_spec(spec).plan, selecting(session, observed)
    if plan["misused_features"] or not _has_enough(plan, select):
        return _RESIDUALS.empty_table()
    columns = ["dose", "outcome", "fold", "cluster_id", *plan["features"], *filter(None, [plan["placebo"]])]
    units = even_extract(select, columns, min(_UNITS_FOR_CHECKS, affordable_rows(plan, columns))).rows
    roles = DoseRoles("dose", "outcome", "fold", "cluster_id")
    found = cross_fitted_residuals(units, plan["features"], roles, plan["placebo"], plan["seed"])
    unknown = np.full(len(found["draw"]), np.nan)
    return pa.table({name: pa.array(found.get(name, unknown), from_pandas=True) for name in _RESIDUALS.names}).cast(
        _RESIDUALS
    )
