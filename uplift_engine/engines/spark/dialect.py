"""Spark's SQL, with the results of DuckDB's."""

from sqlglot import exp

from uplift_engine.engines.mends import (
    CLUSTER_MENDS,
    Mend,
    asof_as_ranges,
    call,
    cast,
    functions,
    is_fraction,
    without_zero_guard,
)


def _element(array: exp.Expression, place: exp.Expression) -> exp.Expression:
    return call("try_element_at", array, cast(place, "int"))


MENDS: dict[type, Mend] = CLUSTER_MENDS | {
    exp.Literal: lambda node: exp.var(f"{node.name}D") if is_fraction(node) else node,
    exp.Div: lambda node: call("try_divide", node.this, without_zero_guard(node.expression)),
    exp.PercentileCont: lambda node: call("percentile", node.this, node.expression),
    exp.Anonymous: functions(list_extract=_element, hash=lambda *keys: call("xxhash64", *keys)),
    exp.Cast: lambda node: node.this if isinstance(node.this, exp.Explode) else node,
    exp.Select: asof_as_ranges,
}
