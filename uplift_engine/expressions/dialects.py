"""Turns the DuckDB SQL that Ibis writes into PostgreSQL's and Spark's, with the same results.

sqlglot translates the syntax. The mends here cover what it leaves: each takes a node, and gives its replacement.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import sqlglot
from sqlglot import exp

Mend = Callable[[Any], Any]

_FRAMELESS = (exp.RowNumber, exp.Rank, exp.DenseRank, exp.Lag, exp.Lead)


def translate(tree: exp.Expression, dialect: str) -> exp.Expression:
    mends = _MENDS[dialect]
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
    return written.replace("${", r"$\u007b") if dialect == "spark" else written  # Spark would look ${name} up


def _call(name: str, *arguments: exp.Expression) -> exp.Expression:
    """A function that sqlglot leaves as it is."""
    return exp.Anonymous(this=name, expressions=list(arguments))


def _cast(value: exp.Expression, kind: str) -> exp.Expression:
    return exp.Cast(this=value, to=exp.DataType.build(kind))


def _is_fraction(node: exp.Literal) -> bool:
    return node.is_number and not node.is_int


def _without_zero_guard(divisor: exp.Expression) -> exp.Expression:
    return divisor.this if isinstance(divisor, exp.Nullif) and divisor.expression.name in ("0", "0.0") else divisor


def _window(node: exp.Window) -> exp.Expression:
    """Spark takes neither a frame for a ranking function nor a filter in a window."""
    if isinstance(node.this, _FRAMELESS):
        node.set("spec", None)
    if isinstance(node.this, exp.Filter):
        aggregate, condition = node.this.this, node.this.expression.this
        aggregate.set("this", exp.case().when(condition, aggregate.this))
        node.set("this", aggregate)
    return node


def _asof_as_ranges(select: exp.Select) -> exp.Select:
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


def _postgres_select(select: exp.Select) -> exp.Expression:
    """The planner would copy an inner select's formulas into each use, level upon level. An offset stops that."""
    select = _asof_as_ranges(select)
    computes = any(not isinstance(each.unalias(), exp.Column | exp.Star | exp.Literal) for each in select.expressions)
    is_plain = not any(select.args.get(key) for key in ("group", "qualify", "limit"))
    if computes and is_plain and isinstance(select.parent, exp.Subquery | exp.CTE):
        select.set("offset", exp.Offset(expression=exp.Literal.number(0)))
    return select


def _postgres_division(node: exp.Div) -> exp.Expression:
    """Whole numbers divide to a fraction, and a divisor of zero gives NULL rather than an error."""
    divisor = node.expression
    if not isinstance(divisor, exp.Nullif | exp.Literal):
        divisor = exp.Nullif(this=divisor, expression=exp.Literal.number(0))
    return exp.Div(this=_cast(node.this, "double"), expression=divisor, typed=True)


def _postgres_first(node: exp.First | exp.Filter) -> exp.Expression:
    if isinstance(node, exp.First):
        node = (
            _call("array_agg", node.this)
            if isinstance(node.parent, exp.Filter)
            else _element(_call("array_agg", node.this))
        )
    elif node.this.name == "array_agg":
        return _element(node)
    return node


def _element(array: exp.Expression, place: exp.Expression | None = None) -> exp.Expression:
    """Counted from 1."""
    return exp.Bracket(this=exp.Paren(this=array), expressions=[_cast(place or exp.Literal.number(1), "int")], offset=1)


def _postgres_quantile(node: exp.PercentileCont) -> exp.Expression:
    order = exp.Order(expressions=[exp.Ordered(this=node.this)])
    return exp.WithinGroup(this=_call("percentile_cont", node.expression), expression=order)


def _postgres_exp(node: exp.Exp) -> exp.Expression:
    """An underflow would be an error."""
    return exp.case().when(exp.Paren(this=node.this.copy()) < -700, exp.Literal.number(0)).else_(node.copy())


def _spark_first(node: exp.First) -> exp.Expression:
    [key] = node.this.expressions
    return _call("max_by" if key.args.get("desc") else "min_by", node.this.this, key.this)


def _spark_element(array: exp.Expression, place: exp.Expression) -> exp.Expression:
    return _call("try_element_at", array, _cast(place, "int"))


def _functions(**known: Callable[..., exp.Expression]) -> Mend:
    """For DuckDB's functions that sqlglot does not know."""
    return lambda node: known[node.name.lower()](*node.expressions) if node.name.lower() in known else node


_MENDS: dict[str, dict[type, Mend]] = {
    "postgres": {
        exp.Literal: lambda node: _cast(node.copy(), "double") if _is_fraction(node) else node,
        exp.Div: _postgres_division,
        exp.Exp: _postgres_exp,
        exp.Pow: lambda node: _call("POW", node.this, node.expression),  # else its spelling hangs on when Ibis loaded
        exp.Round: lambda node: _call("round", node.this) if node.text("decimals") in ("", "0") else node,
        exp.First: _postgres_first,
        exp.Filter: _postgres_first,
        exp.PercentileCont: _postgres_quantile,
        exp.Anonymous: _functions(
            list_extract=_element,
            hash=lambda *keys: _call("hashtextextended", _call("concat", *keys), exp.Literal.number(0)),
        ),
        exp.Explode: lambda node: _call("unnest", node.this),
        exp.Select: _postgres_select,
    },
    "spark": {
        exp.Literal: lambda node: exp.var(f"{node.name}D") if _is_fraction(node) else node,
        exp.Div: lambda node: _call("try_divide", node.this, _without_zero_guard(node.expression)),
        exp.First: _spark_first,
        exp.PercentileCont: lambda node: _call("percentile", node.this, node.expression),
        exp.Anonymous: _functions(list_extract=_spark_element, hash=lambda *keys: _call("xxhash64", *keys)),
        exp.Cast: lambda node: node.this if isinstance(node.this, exp.Explode) else node,
        exp.In: lambda node: exp.Paren(this=node) if isinstance(node.parent, exp.EQ | exp.NEQ) else node,
        exp.Window: _window,
        exp.Select: _asof_as_ranges,
    },
}
