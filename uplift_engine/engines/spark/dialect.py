"""Spark's SQL, with the results of DuckDB's."""

from sqlglot import exp

from uplift_engine.engines.mends import (
    Mend,
    asof_as_ranges,
    call,
    cast,
    functions,
    is_fraction,
    plain_window,
    without_zero_guard,
)


def _first(node: exp.First) -> exp.Expression:
    [key] = node.this.expressions
    return call("max_by" if key.args.get("desc") else "min_by", node.this.this, key.this)


def _element(array: exp.Expression, place: exp.Expression) -> exp.Expression:
    return call("try_element_at", array, cast(place, "int"))


MENDS: dict[type, Mend] = {
    exp.Literal: lambda node: exp.var(f"{node.name}D") if is_fraction(node) else node,
    exp.Div: lambda node: call("try_divide", node.this, without_zero_guard(node.expression)),
    exp.First: _first,
    exp.PercentileCont: lambda node: call("percentile", node.this, node.expression),
    exp.Anonymous: functions(list_extract=_element, hash=lambda *keys: call("xxhash64", *keys)),
    exp.Cast: lambda node: node.this if isinstance(node.this, exp.Explode) else node,
    exp.In: lambda node: exp.Paren(this=node) if isinstance(node.parent, exp.EQ | exp.NEQ) else node,
    exp.Window: plain_window,
    exp.Select: asof_as_ranges,
}
