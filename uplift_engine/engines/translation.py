"""Turns SQL in DuckDB's dialect into another engine's: sqlglot translates the syntax, and the engine mends the rest."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any

import sqlglot
from sqlglot import exp

from uplift_engine.engines.engine import engines


def translate(tree: exp.Expression, dialect: str) -> exp.Expression:
    mends = import_module(f"uplift_engine.engines.{dialect}.dialect").MENDS
    root = exp.Paren(this=tree.copy())
    for node in reversed(list(root.this.dfs())):  # children first
        if mend := mends.get(type(node)):
            parent, key, index = node.parent, node.arg_key, node.index
            assert parent is not None and key is not None
            parent.set(key, mend(node), index)
    return root.this.pop()


def translate_text(sql: str, dialect: str, parameters: Sequence[Any] | Mapping[str, Any] = ()) -> str:
    """For SQL that is written at run time. Other dialects get the values of its `?` or `$name` as literals."""
    if dialect == "duckdb":
        return sql
    tree = sqlglot.parse_one(sql, read="duckdb")
    for place, slot in enumerate(list(tree.find_all(exp.Placeholder, bfs=False))):
        slot.replace(exp.convert(parameters[slot.name] if isinstance(parameters, Mapping) else parameters[place]))
    written = translate(tree, dialect).sql(dialect, copy=False)
    for plain, escaped in engines()[dialect].escapes:
        written = written.replace(plain, escaped)
    return written
