"""Trino's SQL, with the results of DuckDB's."""

from sqlglot import exp

from uplift_engine.engines.mends import (
    CLUSTER_MENDS,
    Mend,
    asof_as_ranges,
    call,
    cast,
    functions,
    is_fraction,
)

_ICEBERG_TYPES = {"TINYINT": "int", "SMALLINT": "int", "TIMESTAMP": "timestamp(6)", "TIMESTAMPNTZ": "timestamp(6)"}


def _written(template: str, **parts: exp.Expression) -> exp.Expression:
    """Trino's own SQL, which sqlglot then leaves as it is."""
    return exp.var(template.format(**{name: part.sql("trino") for name, part in parts.items()}))


def _literal(node: exp.Literal) -> exp.Expression:
    """A fraction would be a decimal. dbt-trino splits statements at semicolons, and misreads backslashes."""
    if node.is_string and {"\\", ";"} & set(node.name):
        return exp.var("U&" + node.sql("trino").replace("\\", r"\005c").replace(";", r"\003b"))
    return exp.var(node.name + "e0" * ("e" not in node.name.lower())) if is_fraction(node) else node


def _extreme(node: exp.Greatest | exp.Least) -> exp.Expression:
    """Trino's own gives NULL for any NULL."""
    values, name = [node.this, *node.expressions], "max" if isinstance(node, exp.Greatest) else "min"
    if constant := next(
        (each for each in values if isinstance(each, exp.Literal | exp.Var) and each.name[0].isdigit()), None
    ):
        return call(node.key, *(call("coalesce", each, constant.copy()) for each in values))
    return _written(f"array_{name}(filter({{values}}, x -> x is not null))", values=exp.Array(expressions=values))


def _quantile(value: exp.Expression, share: exp.Expression) -> exp.Expression:
    """Trino's own is approximate."""
    low, high = (
        f"element_at(a, cast({end}({{share}} * (cardinality(a) - 1)) as integer) + 1)" for end in ("floor", "ceil")
    )
    between = f"{low} + ({high} - {low}) * (({{share}} * (cardinality(a) - 1)) % 1)"
    ordered = "array_sort(array_agg({value}) filter (where {value} is not null))"
    return _written(f"transform(array[{ordered}], a -> {between})[1]", value=value, share=share)


def _select(select: exp.Select) -> exp.Expression:
    """An array is unnested in a join."""
    for each in [found for column in select.expressions for found in column.find_all(exp.Explode)]:
        rows = _written("unnest({array}) as unnested (uplift_element)", array=each.this)
        each.replace(exp.column("uplift_element"))
        if select.args.get("from_"):
            select.append("joins", exp.Join(this=rows, kind="CROSS"))
        else:
            select.set("from_", exp.From(this=rows))
    return asof_as_ranges(select)


def _type(node: exp.DataType) -> exp.Expression:
    return exp.var(_ICEBERG_TYPES[node.this.name]) if node.this.name in _ICEBERG_TYPES else node


def _hash(*keys: exp.Expression) -> exp.Expression:
    joined = call("concat_ws", exp.Literal.string("|"), *(cast(key, "text") for key in keys))
    return _written("from_big_endian_64(xxhash64(to_utf8({joined})))", joined=joined)


MENDS: dict[type, Mend] = CLUSTER_MENDS | {
    exp.Literal: _literal,
    exp.Cast: lambda node: (
        _written("cast({value} as {kind})", value=node.this, kind=_type(node.to))
        if node.to.this.name in _ICEBERG_TYPES and not node.find(exp.Explode)
        else node
    ),
    exp.Div: lambda node: exp.Div(this=cast(node.this, "double"), expression=node.expression, typed=True),
    exp.Greatest: _extreme,
    exp.Least: _extreme,
    exp.PercentileCont: lambda node: _quantile(node.this, node.expression),
    exp.Median: lambda node: _quantile(node.this, exp.var("0.5e0")),
    exp.Anonymous: functions(
        list_extract=lambda array, place: call("element_at", array, cast(place, "int")), hash=_hash
    ),
    exp.Select: _select,
}
