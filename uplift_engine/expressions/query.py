"""Ibis expressions over inputs of fixed schema, compiled once and used both by dbt and by Python."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import ibis
import ibis.expr.operations as ops
import sqlglot

Schema = Mapping[str, str]

_PLACEHOLDER = re.compile(r'(?:["`]\w+["`]\.)?["`]__(\w+)__["`]')


@dataclass(frozen=True, eq=False)
class Query:
    """A function from tables to a table, or, as a formula, from columns to a column."""

    build: Callable[..., Any]
    inputs: Mapping[str, Any]
    is_formula: bool

    @property
    def name(self) -> str:
        return self.build.__name__

    @cached_property
    def unbound(self) -> Any:
        """The table expression, over placeholders for its inputs."""
        return self.build(**{name: ibis.table(dict(each), name=f"__{name}__") for name, each in self.inputs.items()})

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.build(*args, **kwargs)

    def sql(self, **inputs: str) -> str:
        """DuckDB's SQL, given a select statement for each input table or an expression for each input column."""
        return with_inputs(_compile(self), inputs)

    @cached_property
    def tree(self) -> Any:
        """That SQL as sqlglot's tree, to be translated."""
        sql = _compile(self)
        if ".* EXCLUDE" in sql:  # other engines have no way to select all columns but some
            table = self.unbound.op().replace(_listing_kept_columns).to_expr()
            sql = ibis.to_sql(table, dialect="duckdb", pretty=False)
        return sqlglot.parse_one(sql, read="duckdb")


def with_inputs(sql: str, inputs: Mapping[str, str]) -> str:
    return _PLACEHOLDER.sub(lambda found: f"({inputs[found[1]]})", sql)


def query(**tables: Schema) -> Callable[[Callable[..., Any]], Query]:
    """Publishes a table expression as the dbt macro `uplift.<name>_query`."""
    return lambda build: Query(build, tables, is_formula=False)


def formula(**columns: str) -> Callable[[Callable[..., Any]], Query]:
    """Publishes a column expression as the dbt macro `uplift.<name>_formula`."""
    return lambda build: Query(build, columns, is_formula=True)


@cache
def _compile(source: Query) -> str:
    if not source.is_formula:
        return str(ibis.to_sql(source.unbound, dialect="duckdb", pretty=False))
    row = ibis.table({f"__{name}__": kind for name, kind in source.inputs.items()}, name="row")
    value = source.build(**{name: row[f"__{name}__"] for name in source.inputs})
    select = sqlglot.parse_one(ibis.to_sql(row.select(value=value), dialect="duckdb"), read="duckdb")
    return f"({select.expressions[0].unalias().sql('duckdb')})"


def _listing_kept_columns(node: Any, changed: Mapping[str, Any] | None) -> Any:
    node = node.__recreate__(changed) if changed else node
    if not isinstance(node, ops.DropColumns):
        return node
    return ops.Project(node.parent, {name: ops.Field(node.parent, name) for name in node.schema})
