"""What sqlglot leaves untranslated. A mend takes a node of DuckDB's SQL, and gives its replacement."""

from collections.abc import Callable
from typing import Any

import sqlglot
from sqlglot import exp

Mend = Callable[[Any], Any]

_FRAMELESS = (exp.RowNumber, exp.Rank, exp.DenseRank, exp.Lag, exp.Lead)


def call(name: str, *arguments: exp.Expression) -> exp.Expression:
    """A function that sqlglot leaves as it is."""
    return exp.Anonymous(this=name, expressions=list(arguments))


def cast(value: exp.Expression, kind: str) -> exp.Expression:
    return exp.Cast(this=value, to=exp.DataType.build(kind))


def is_fraction(node: exp.Literal) -> bool:
    return node.is_number and not node.is_int


def without_zero_guard(divisor: exp.Expression) -> exp.Expression:
    return divisor.this if isinstance(divisor, exp.Nullif) and divisor.expression.name in ("0", "0.0") else divisor


def _plain_window(node: exp.Window) -> exp.Expression:
    """Without a frame for a ranking function, or a filter."""
    if isinstance(node.this, _FRAMELESS):
        node.set("spec", None)
    if isinstance(node.this, exp.Filter):
        aggregate, condition = node.this.this, node.this.expression.this
        aggregate.set("this", exp.case().when(condition, aggregate.this))
        node.set("this", aggregate)
    return node


def asof_as_ranges(select: exp.Select) -> exp.Select:
    """Finds the last edge at or below a value in two hash joins: first its run of edges, then the edge in that run."""
    for join in select.args.get("joins") or []:
        if join.method != "ASOF":
            continue
        bound, same = join.args["on"].flatten()
        value, edge, outer, key = (each.sql() for each in (bound.this, bound.expression, same.this, same.expression))
        edges, runs = join.this.alias, f"{join.this.alias}_runs"
        in_order = f"over (partition by {key} order by {edge})"
        numbered = f"""
            select *, lead({edge}) {in_order} as next_edge,
                floor(row_number() {in_order} / ceil(sqrt(count(*) over (partition by {key})))) as run
            from edges as {edges}"""
        ranged = sqlglot.parse_one(
            f"""select 1 from units
            left join (
                select {key} as run_key, run, min({edge}) as edge,
                    lead(min({edge})) over (partition by {key} order by run) as next_edge
                from ({numbered}) as {edges} group by {key}, run
            ) as {runs} on {runs}.run_key = {outer}
                and {value} >= {runs}.edge and coalesce({value} < {runs}.next_edge, true)
            left join ({numbered}) as {edges} on {key} = {outer} and {edges}.run = {runs}.run
                and {value} >= {edge} and coalesce({value} < {edges}.next_edge, true)""",
            read="duckdb",
        )
        for table in [each for each in ranged.find_all(exp.Table) if each.name == "edges"]:
            table.replace(join.this.copy())
        select.set("joins", ranged.args["joins"], join.index)
    return select


def functions(**known: Callable[..., exp.Expression]) -> Mend:
    """For DuckDB's functions that sqlglot does not know."""
    return lambda node: known[node.name.lower()](*node.expressions) if node.name.lower() in known else node


def _first(node: exp.First) -> exp.Expression:
    [key] = node.this.expressions
    return call("max_by" if key.args.get("desc") else "min_by", node.this.this, key.this)


# What Spark and Trino both need.
CLUSTER_MENDS: dict[type, Mend] = {
    exp.First: _first,
    exp.In: lambda node: exp.Paren(this=node) if isinstance(node.parent, exp.EQ | exp.NEQ) else node,
    exp.Window: _plain_window,
}
