"""An experiment's plan and steps as each warehouse runs them. On PostgreSQL and Spark, dbt has no Python models."""

from dataclasses import replace
from pkgutil import resolve_name
from typing import Any

from uplift_engine.declaration.learning import learner_of
from uplift_engine.declaration.plan import Plan
from uplift_engine.errors import UpliftError
from uplift_engine.project.profile import NAMES
from uplift_engine.steps.step import Step

_ALSO_MACROS = ("scores", "audience_scores")
_POSTGRES_NAME_BYTES = 63
_SQL_TYPES = {"null": None, "bool": "boolean", "int32": "integer", "int64": "bigint", "double": "double"} | {
    "string": "text",
    "large_string": "text",
    "large_binary": "bytea",
    "timestamp[us]": "timestamp",
}
_NETWORKS = ("tarnet", "dragonnet")


def ported_plan(plan: Plan, warehouse: str) -> Plan:
    if warehouse == "duckdb":
        return plan
    for choice in plan.learners if plan.trains else ():
        if part := _uncompilable(learner_of(choice)):
            raise UpliftError(
                f"{plan.name}: {NAMES[warehouse]} scores in SQL, and {part} does not compile to SQL. "
                "Choose a tree or linear learner, such as auto, with its default base."
            )
    for name in plan.column_names:
        if len(name.encode()) > _POSTGRES_NAME_BYTES if warehouse == "postgres" else "${" in name:
            rule = f"is longer than {_POSTGRES_NAME_BYTES} bytes" if warehouse == "postgres" else "holds ${"
            raise UpliftError(f"{plan.name}: {NAMES[warehouse]} takes no column name that {rule}. Rename {name!r}.")
    return plan.on(warehouse)


def ported_step(step: Step, warehouse: str) -> Step:
    if step.function and warehouse == "duckdb":
        return replace(step, config={"materialized": "uplift_python_scores"}) if step.name == "scores" else step
    if step.function and step.name not in _ALSO_MACROS:
        return replace(step, config={"materialized": "uplift_outside"}, outside_types=_types(step.function))
    kind = step.config["materialized"]
    if kind == "table" or (kind == "view" and warehouse != "spark"):
        kind = f"uplift_{kind}"
    return replace(step, function=None, config={**step.config, "materialized": kind})


def _uncompilable(learner: dict[str, Any]) -> str | None:
    if learner["name"] in _NETWORKS:
        return f"the network {learner['name']}"
    for base in filter(None, map(learner.get, ("base", "effect_base"))):
        if estimator := base if isinstance(base, str) else base.get("estimator"):
            return f"the base {estimator}"
    return None


def _types(function: str) -> dict[str, str | None]:
    return {each.name: _SQL_TYPES[str(each.type)] for each in resolve_name(function).schema}
