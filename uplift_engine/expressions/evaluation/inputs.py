"""The long tables that every evaluation starts from, and the tools that all its stages share."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import ibis
import ibis.expr.types as ir

from uplift_engine.expressions.query import Query, formula, query

CONTROL, TREATED, OTHER = 0, 1, 2

# One row per ranking and unit. Scores and outcomes are finite.
UNITS = {
    "ranking": "int32",
    "side": "int8",  # CONTROL, TREATED or OTHER: units of other arms hold their place in the ranking
    "score": "float64",
    "outcome": "float64",
    "probability": "float64",  # of the arm received; NULL where it is the same for all units of an arm
    "sampling_weight": "float64",  # the units that the row stands for. Any but 1 needs clustered variances
    "outcome_control": "float64",  # predictions, NULL where there are none
    "outcome_treated": "float64",
    "cluster": "int64",  # the independent draw that the unit belongs to; read only for clustered and paired errors
}
RANKINGS = {
    "ranking": "int32",
    "origin": "float64",  # subtracted from outcomes before they are squared
    "is_observational": "boolean",  # makes the doubly robust estimate the main one
    # 0 for a fixed score. Cross-fitted scores share their noise, which multiplies a ranking's variances by up to 2.
    "instability": "float64",
}


class Output(Mapping[str, str]):
    """The schema of a query's result, worked out only when a later query is compiled."""

    def __init__(self, source: Query) -> None:
        self._source = source

    @cached_property
    def _columns(self) -> dict[str, str]:
        return {name: str(kind) for name, kind in self._source.unbound.schema().items()}

    def __getitem__(self, name: str) -> str:
        return self._columns[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)


def joined(table: ir.Table, *others: ir.Table, on: Sequence[str] = ("ranking",), how: str = "inner") -> ir.Table:
    """Joins on equal keys. Views keep Ibis from confusing the columns of tables that share an ancestor."""
    for other in others:
        table = table.view().join(other.view(), list(on), how=how)
    return table.select(*(name for name in table.columns if not name.endswith("_right")))


def ratio(numerator: ir.Value | float, denominator: ir.Value) -> ir.Value:
    return numerator / denominator.nullif(0)


def at_least_zero(value: ir.Value) -> ir.Value:
    """Unlike SQL's greatest(), this keeps NULL."""
    return ibis.ifelse(value < 0, 0.0, value)


def null() -> ir.Value:
    return ibis.null().cast("float64")


@formula(lowest="float64", highest="float64")
def outcome_origin(lowest: ir.Value, highest: ir.Value) -> ir.Value:
    """The point of the outcomes' range that is nearest to zero."""
    return ibis.greatest(lowest, ibis.least(highest, 0.0))


@query(rows={"study": "int32", "arm": "string", "outcome": "float64", "covariate": "float64"})
def covariate_lines(rows: ir.Table) -> ir.Table:
    """Each arm's least-squares line of the outcome on a pre-period covariate."""
    known = rows.filter(rows.covariate.notnull())
    lines = known.group_by("study", "arm").aggregate(
        centre=known.covariate.mean(),
        level=known.outcome.mean(),
        spread=known.covariate.var(how="pop"),
        product=known.covariate.cov(known.outcome, how="pop"),
    )
    return lines.select("study", "arm", "centre", "level", slope=ratio(lines.product, lines.spread).fill_null(0.0))


@formula(covariate="float64", centre="float64", level="float64", slope="float64")
def covariate_prediction(covariate: ir.Value, centre: ir.Value, level: ir.Value, slope: ir.Value) -> ir.Value:
    """A unit without the covariate is predicted at its arm's mean."""
    return level + slope * (covariate - centre).fill_null(0.0)
