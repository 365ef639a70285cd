"""Writes the Ibis expressions as dbt macros: `python -m uplift_engine.warehouse.macros [MODULE ...]`."""

import pkgutil
import sys
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from uplift_engine import expressions, policy
from uplift_engine.expressions.query import Query
from uplift_engine.warehouse.paths import PACKAGE

DIALECTS = ("duckdb",)
GENERATED = PACKAGE / "macros" / "generated"


def published_modules() -> Iterator[str]:
    for package in (expressions, policy):
        yield from (found.name for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."))


def macro_file(module: str) -> Path:
    return GENERATED / f"{module.removeprefix('uplift_engine.').replace('.', '_')}.sql"


def macro_text(module: str) -> str:
    """The macros of one module's queries; empty where it has none."""
    members = vars(import_module(module)).values()
    queries = [member for member in members if isinstance(member, Query) and member.build.__module__ == module]
    header = f"{{# Generated from {module} by `make macros`. Do not edit. #}}\n"
    return header + "".join(map(_macros, queries)) if queries else ""


def _macros(source: Query) -> str:
    name = f"{source.name}_{'formula' if source.is_formula else 'query'}"
    arguments = ", ".join(source.inputs)
    slots = {argument: f"{{{{ {argument} }}}}" for argument in source.inputs}
    bodies = {name: f"{{{{ return(adapter.dispatch('{name}', 'uplift')({arguments})) }}}}"}
    bodies |= {f"{dialect}__{name}": source.sql(dialect, **slots) for dialect in DIALECTS}
    return "".join(f"\n{{% macro {key}({arguments}) -%}}\n{body}\n{{%- endmacro %}}\n" for key, body in bodies.items())


def write_macros(modules: list[str]) -> None:
    if not modules:
        modules = list(published_modules())
        for stale in GENERATED.glob("*.sql"):
            stale.unlink()
    for module in modules:
        if text := macro_text(module):
            macro_file(module).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    write_macros(sys.argv[1:])
