"""Writes the Ibis expressions as dbt macros: `python -m tools.write_macros [MODULE ...]`."""

import pkgutil
import sys
from collections.abc import Iterator
from importlib import import_module
from itertools import product
from pathlib import Path

from uplift_engine import expressions
from uplift_engine.expressions.query import Query
from uplift_engine.paths import PACKAGE

DIALECTS = ("duckdb", "postgres", "spark")
GENERATED = PACKAGE / "generated"  # a folder for each dialect, of which dbt reads only the target's
# These also get the macro `<name>_columns`, since PostgreSQL has no way to select all columns but one.
_LISTED = (
    "range_effects",
    "best_linear_predictor",
    "bucket_effects",
    "gain_curve",
    "sorted_group_effects",
    "ranked_within_folds",
    "score_blocks",
    "policy_values",
)


def published_modules() -> Iterator[str]:
    return (found.name for found in pkgutil.walk_packages(expressions.__path__, f"{expressions.__name__}."))


def macro_file(module: str, dialect: str) -> Path:
    return GENERATED / dialect / f"{module.removeprefix('uplift_engine.').replace('.', '_')}.sql"


def macro_text(module: str, dialect: str) -> str:
    """The macros of one module's queries; empty where it has none."""
    members = vars(import_module(module)).values()
    queries = [member for member in members if isinstance(member, Query) and member.build.__module__ == module]
    header = f"{{# Generated from {module} by `make macros`. Do not edit. #}}\n"
    return header + "".join(_macros(each, dialect) for each in queries) if queries else ""


def _macros(source: Query, dialect: str) -> str:
    name = f"{source.name}_{'formula' if source.is_formula else 'query'}"
    arguments = ", ".join(source.inputs)
    slots = {argument: f"{{{{ {argument} }}}}" for argument in source.inputs}
    bodies = {f"{name}({arguments})": source.sql(dialect, **slots)}
    if source.name in _LISTED:
        bodies[f"{source.name}_columns()"] = f"{{{{ return({list(source.unbound.columns)}) }}}}"
    return "".join(f"\n{{% macro {key} -%}}\n{body}\n{{%- endmacro %}}\n" for key, body in bodies.items())


def write_macros(modules: list[str]) -> None:
    if not modules:
        modules = list(published_modules())
        for stale in GENERATED.glob("*/*.sql"):
            stale.unlink()
    for module, dialect in product(modules, DIALECTS):
        if text := macro_text(module, dialect):
            macro_file(module, dialect).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    write_macros(sys.argv[1:])
