"""PostgreSQL's SQL, with the results of DuckDB's."""

from sqlglot import exp

from uplift_engine.engines.mends import Mend, asof_as_ranges, call, cast, functions, is_fraction


def _select(select: exp.Select) -> exp.Expression:
    """The planner would copy an inner select's formulas into each use, level upon level. An offset stops that."""
    select = asof_as_ranges(select)
    computes = any(not isinstance(each.unalias(), exp.Column | exp.Star | exp.Literal) for each in select.expressions)
    is_plain = not any(select.args.get(key) for key in ("group", "qualify", "limit"))
    if computes and is_plain and isinstance(select.parent, exp.Subquery | exp.CTE):
        select.set("offset", exp.Offset(expression=exp.Literal.number(0)))
    return select


def _division(node: exp.Div) -> exp.Expression:
    """Whole numbers divide to a fraction, and a divisor of zero gives NULL rather than an error."""
    divisor = node.expression
    if not isinstance(divisor, exp.Nullif | exp.Literal):
        divisor = exp.Nullif(this=divisor, expression=exp.Literal.number(0))
    return exp.Div(this=cast(node.this, "double"), expression=divisor, typed=True)


def _first(node: exp.First | exp.Filter) -> exp.Expression:
    if isinstance(node, exp.First):
        node = (
            call("array_agg", node.this)
            if isinstance(node.parent, exp.Filter)
            else _element(call("array_agg", node.this))
        )
    elif node.this.name == "array_agg":
        return _element(node)
    return node


def _element(array: exp.Expression, place: exp.Expression | None = None) -> exp.Expression:
    """Counted from 1."""
    return exp.Bracket(this=exp.Paren(this=array), expressions=[cast(place or exp.Literal.number(1), "int")], offset=1)


def _quantile(node: exp.PercentileCont) -> exp.Expression:
    order = exp.Order(expressions=[exp.Ordered(this=node.this)])
    return exp.WithinGroup(this=call("percentile_cont", node.expression), expression=order)


def _exp(node: exp.Exp) -> exp.Expression:
    """An underflow would be an error."""
    return exp.case().when(exp.Paren(this=node.this.copy()) < -700, exp.Literal.number(0)).else_(node.copy())


MENDS: dict[type, Mend] = {
    exp.Literal: lambda node: cast(node.copy(), "double") if is_fraction(node) else node,
    exp.Div: _division,
    exp.Exp: _exp,
    exp.Pow: lambda node: call("POW", node.this, node.expression),  # else its spelling hangs on when Ibis loaded
    exp.Round: lambda node: call("round", node.this) if node.text("decimals") in ("", "0") else node,
    exp.First: _first,
    exp.Filter: _first,
    exp.PercentileCont: _quantile,
    exp.Anonymous: functions(
        list_extract=_element,
        hash=lambda *keys: call("hashtextextended", call("concat", *keys), exp.Literal.number(0)),
    ),
    exp.Explode: lambda node: call("unnest", node.this),
    exp.Select: _select,
}
