"""From each unit's response on the grid of doses to its slope, its saturation, and the averages of both."""

import ibis
import ibis.expr.types as ir
from ibis import _

from uplift_engine.expressions.evaluation.inputs import ratio
from uplift_engine.expressions.query import query

# One row for each model, unit and dose. `received_probability` and `residual` are NULL but at the dose received.
GRID = {
    **dict.fromkeys(("model", "unit_id", "round", "split", "arm"), "string"),
    "level": "int32",
    "is_supported": "boolean",
    **dict.fromkeys(("dose", "effect", "marginal_effect", "probability"), "float64"),
    **dict.fromkeys(("held_out_effect", "expected_outcome", "received_probability", "residual"), "float64"),
}
UNIT = ["model", "unit_id", "round", "split"]
SATURATED = 0.9  # of the ceiling
LEAST_SPREAD = 0.1  # of the typical variance of a unit's dose, which bounds any one unit's weight
LEAST_SIDE = 0.05


@query(grid=GRID)
def unit_slopes(grid: ir.Table) -> ir.Table:
    """Each unit's `slope` across the doses that it could have got, and the unit as part of a two-arm experiment.

    Its arm says whether its dose was above the expected one. With `side_outcome`, `side_probability`, and the
    predictions `baseline` and `baseline + slope`, its doubly robust score is the slope plus its outcome's residual
    times its dose's residual over that one's variance. Curves of two arms are then curves of the dose's effect.
    """
    is_received, p = grid.residual.notnull(), grid.probability
    t = grid.group_by(UNIT).aggregate(
        mean_dose=(p * grid.dose).sum(),
        squares=(p * grid.dose * grid.dose).sum(),
        baseline=(p * grid.expected_outcome).sum(),
        mean_effect=(p * grid.held_out_effect).sum(),
        products=(p * grid.dose * grid.held_out_effect).sum(),
        outcome_lowest=grid.expected_outcome.max(where=grid.level == 0),
        **{name: grid[name].max(where=is_received) for name in ("level", "dose", "received_probability")},
        residual=grid.residual.max(),
        level_outcome=(grid.expected_outcome + grid.residual).max(),
    )
    t = t.mutate(spread=_.squares - _.mean_dose * _.mean_dose, is_higher=(_.dose > _.mean_dose).fill_null(False))
    # An aggregate, since a window over all units would run in one task.
    share = t.is_higher.cast("int32").mean(where=~t.split.isin(["audience", "final"]))
    overall = t.aggregate(mean_spread=t.spread.mean(), share=share.clip(LEAST_SIDE, 1 - LEAST_SIDE))
    t = t.cross_join(overall.view())
    t = t.mutate(
        # In single precision, equal responses have equal slopes in whichever order they were summed.
        slope=ratio(t.products - t.mean_dose * t.mean_effect, t.spread).fill_null(0.0).cast("float32").cast("float64"),
        correction=ratio(
            (t.dose - t.mean_dose) * t.residual, ibis.greatest(t.spread, t.mean_spread * LEAST_SPREAD)
        ).fill_null(0.0),
    )
    return t.select(
        *(*UNIT, "slope", "baseline", "outcome_lowest", "level", "received_probability", "level_outcome", "is_higher"),
        side_probability=ibis.ifelse(t.is_higher, t.share, 1 - t.share),
        side_outcome=t.baseline
        + ibis.ifelse(t.is_higher, t.slope + t.share * t.correction, (t.share - 1) * t.correction),
    )


@query(grid=GRID)
def fitted_response(grid: ir.Table) -> ir.Table:
    return grid.group_by("model", "level", "dose").aggregate(
        fitted_effect=grid.effect.mean(),
        marginal_effect=grid.marginal_effect.mean(),
        supported_share=grid.is_supported.cast("int32").mean(),
        n_units=grid.residual.count(),
    )


@query(grid=GRID | {"lower_is_better": "boolean"})
def unit_saturation(grid: ir.Table) -> ir.Table:
    """The best effect among the doses that such units got, and the least dose that comes near it."""
    t = grid.filter(grid.is_supported | (grid.level == 0))
    t = t.select("unit_id", "round", "dose", "effect", benefit=ibis.ifelse(t.lower_is_better, -t.effect, t.effect))
    best = t.group_by("unit_id", "round").aggregate(best=t.benefit.max(), highest_dose=t.dose.max())
    t = t.join(best, ["unit_id", "round"])
    t = t.group_by("unit_id", "round", "highest_dose").aggregate(
        ceiling=t.effect.max(where=t.benefit == t.best),
        saturation_dose=t.dose.min(where=t.benefit >= t.best * SATURATED),
    )
    return t.mutate(is_saturated=t.saturation_dose < t.highest_dose)


@query(
    units={"segment": "string", "level": "string", "is_saturated": "boolean"}
    | dict.fromkeys(("ceiling", "saturation_dose", "best_dose", "best_effect"), "float64")
)
def segment_saturation(units: ir.Table) -> ir.Table:
    amounts = ("ceiling", "saturation_dose", "best_dose", "best_effect")
    return units.group_by("segment", "level").aggregate(
        n_units=units.count(),
        saturated_share=units.is_saturated.cast("int32").mean(),
        **{f"mean_{name}": units[name].mean() for name in amounts},
        **{f"total_{name}": units[name].sum() for name in amounts},
    )
