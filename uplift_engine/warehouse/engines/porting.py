"""An experiment's plan and steps as each warehouse runs them. On PostgreSQL and Spark, dbt has no Python models."""

from dataclasses import replace

from uplift_engine.declaration.learning import learner_of
from uplift_engine.declaration.plan import Plan, model_hash
from uplift_engine.errors import UpliftError
from uplift_engine.warehouse.engines.profile import NAMES
from uplift_engine.warehouse.steps.step import Step

_ALSO_MACROS = ("scores", "frozen_scores")
_POSTGRES_NAME_BYTES = 63
_NETWORKS = ("tarnet", "dragonnet")


def ported_plan(plan: Plan, warehouse: str) -> Plan:
    if warehouse == "duckdb":
        return plan
    for name in (learner_of(choice)["name"] for choice in plan["learners"] if plan["trains"]):
        if name in _NETWORKS:
            raise UpliftError(
                f"{plan['name']}: {NAMES[warehouse]} scores in SQL, and the network {name} does not compile to SQL. "
                "Choose a tree or linear learner, such as auto."
            )
    for name in plan["columns"]:
        if len(name.encode()) > _POSTGRES_NAME_BYTES if warehouse == "postgres" else "${" in name:
            rule = f"is longer than {_POSTGRES_NAME_BYTES} bytes" if warehouse == "postgres" else "holds ${"
            raise UpliftError(f"{plan['name']}: {NAMES[warehouse]} takes no column name that {rule}. Rename {name!r}.")
    plan = plan | {"warehouse": warehouse, "scoring": "sql"}
    return plan | {"model_hash": model_hash(plan)}


def ported_step(step: Step, warehouse: str) -> Step:
    if step.function and warehouse == "duckdb":
        return step
    if step.function and step.name not in _ALSO_MACROS:
        return replace(step, config={"materialized": "uplift_outside"}, is_outside=True)
    kind = step.config["materialized"]
    if kind != "incremental":  # Spark would plan and run a view anew for each of its many uses in one query
        kind = "uplift_table" if warehouse == "spark" else f"uplift_{kind}"
    return replace(step, function=None, config={**step.config, "materialized": kind})
