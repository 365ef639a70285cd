"""What a plan must hold for the engines on which dbt has no Python models, so that one set of stubs serves all."""

from pkgutil import resolve_name
from typing import Any

from uplift_engine.declaration.learning import learner_of
from uplift_engine.declaration.plan import Plan
from uplift_engine.engines.engine import Engine, engines
from uplift_engine.steps.python_step import PythonStep
from uplift_engine.steps.step import Step

_SQL_TYPES = {"null": None, "bool": "boolean", "int32": "integer", "int64": "bigint", "double": "double"} | {
    "string": "text",
    "large_string": "text",
    "large_binary": "bytea",
    "timestamp[us]": "timestamp",
}
_NETWORKS = ("tarnet", "dragonnet")


def ported(plan: Plan, steps: list[Step]) -> dict[str, Any]:
    in_sql = plan.model_copy(update={"scoring": "sql"})
    return {
        "refusals": {kind: cause for kind, engine in engines().items() if (cause := refusal(plan, engine))},
        "without_python": {"scoring": "sql", "model_hash": in_sql.model_hash},
        "python_steps": {step.name: _python_step(step, resolve_name(step.function)) for step in steps if step.function},
    }


def _python_step(step: Step, function: PythonStep) -> dict[str, Any]:
    return {
        "reads": step.reads,
        "has_macro": step.has_macro,
        "is_lasting": step.is_lasting,
        "adds_rows": function.adds_rows,
        "types": {each.name: _SQL_TYPES[str(each.type)] for each in function.schema},
    }


def refusal(plan: Plan, engine: Engine) -> str | None:
    """Why the experiment cannot run there."""
    for choice in plan.learners if plan.trains and not engine.runs_python else ():
        if part := _uncompilable(learner_of(choice)):
            return (
                f"{engine.title} scores in SQL, and {part} does not compile to SQL. "
                "Choose a tree or linear learner, such as auto, with its default base."
            )
    problem = engine.columns_problem(plan.column_names)
    return problem and f"{engine.title} {problem}."


def _uncompilable(learner: dict[str, Any]) -> str | None:
    if learner["name"] in _NETWORKS:
        return f"the network {learner['name']}"
    for base in filter(None, map(learner.get, ("base", "effect_base"))):
        if estimator := base if isinstance(base, str) else base.get("estimator"):
            return f"the base {estimator}"
    return None
