"""Writes the Ibis expressions as dbt macros: `python -m tools.write_macros [MODULE ...]`."""

import pkgutil
import sys
from collections import Counter
from collections.abc import Iterator
from importlib import import_module
from itertools import product
from pathlib import Path
from typing import Any

from sqlglot import exp

from uplift_engine import expressions
from uplift_engine.engines.engine import engines
from uplift_engine.engines.translation import translate
from uplift_engine.expressions.query import Query, with_inputs
from uplift_engine.paths import PACKAGE

DIALECTS = tuple(engines())
# These also get the macro `<name>_columns`, which maps their columns to types.
_LISTED = (
    *("range_effects", "overall_effects", "group_effects", "best_linear_predictor", "bucket_effects", "gain_curve"),
    *("sorted_group_effects", "ranked_within_folds", "side_levels", "score_blocks", "score_pieces", "policy_values"),
    *("priced_options", "option_cells", "received_effects"),
)
_TYPES = {"string": "text", "float64": "double", "int64": "bigint", "boolean": "boolean", "timestamp": "timestamp"}
_COSTLY_SCANS = 4


def published_modules() -> Iterator[str]:
    return (found.name for found in pkgutil.walk_packages(expressions.__path__, f"{expressions.__name__}."))


def macro_file(module: str, dialect: str) -> Path:
    return (
        PACKAGE / "engines" / dialect / "generated" / f"{module.removeprefix('uplift_engine.').replace('.', '_')}.sql"
    )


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
    body = source.sql(**slots) if dialect == "duckdb" else with_inputs(_translated(source, dialect), slots)
    bodies = {f"{name}({arguments})": body}
    if source.name in _LISTED:
        types = {column: _TYPES.get(str(kind), "integer") for column, kind in source.unbound.schema().items()}
        bodies[f"{source.name}_columns()"] = f"{{{{ return({types}) }}}}"
    return "".join(f"\n{{% macro {key} -%}}\n{body}\n{{%- endmacro %}}\n" for key, body in bodies.items())


def _translated(source: Query, dialect: str) -> str:
    tree = translate(source.tree, dialect)
    return (
        tree.sql(dialect, copy=False)
        if source.is_formula or engines()[dialect].keeps_ctes
        else _in_stages(tree, dialect)
    )


def _in_stages(tree: Any, dialect: str) -> str:
    """Some engines copy a CTE into each of its uses, so that a chain of them can read a table hundreds of times.

    Here each costly one that is used twice is kept.
    """
    uses = Counter(table.name for table in tree.find_all(exp.Table))
    ctes: dict[str, tuple[str, set[str]]] = {}  # each one's SQL, and all the others that it needs
    scans: dict[str, int] = {}

    def parts_of(select: exp.Expression) -> tuple[str, set[str], int]:
        read = [table.name for table in select.find_all(exp.Table)]
        needed = {each for name in read if name in ctes for each in (name, *ctes[name][1])}
        return select.sql(dialect), needed, sum(scans.get(name, 1) for name in read)

    def whole(sql: str, needed: set[str]) -> str:
        listed = ", ".join(
            f"{exp.to_identifier(name, quoted=True).sql(dialect)} AS ({body})"
            for name, (body, _) in ctes.items()
            if name in needed
        )
        return f"WITH {listed} {sql}" if listed else sql

    lines = []
    for cte in tree.ctes:
        name, (sql, needed, count) = cte.alias, parts_of(cte.this)
        if count >= _COSTLY_SCANS and uses[name] > 1:
            lines.append(f"{{%- set {name} %}}{whole(sql, needed)}{{% endset %}}")
            sql, needed, count = f"{{{{ {name}_kept }}}}", set(), 1
            lines.append(f"{{%- set {name}_kept = uplift.keep({name}) %}}")
        ctes[name], scans[name] = (sql, needed), count
    tree.set("with_", None)
    return "\n".join([*lines, whole(*parts_of(tree)[:2])])


def write_macros(modules: list[str]) -> None:
    if not modules:
        modules = list(published_modules())
        for stale in PACKAGE.glob("engines/*/generated/*.sql"):
            stale.unlink()
    for module, dialect in product(modules, DIALECTS):
        if text := macro_text(module, dialect):
            macro_file(module, dialect).parent.mkdir(exist_ok=True)
            macro_file(module, dialect).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    write_macros(sys.argv[1:])
