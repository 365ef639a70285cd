"""What the checks need to know of a dose."""

import ibis
import ibis.expr.types as ir

from uplift_engine.expressions.distributions import two_sided_p
from uplift_engine.expressions.evaluation.inputs import ratio
from uplift_engine.expressions.query import query

_RANGES = 10_000
# For the dose, the outcome and the placebo: what the other folds predict from the features, and what is left.
RESIDUALS = {
    "draw": "string",  # the cluster, or else the unit
    **{f"{name}_{part}": "float64" for name in ("dose", "outcome", "placebo") for part in ("fit", "residual")},
}


@query(doses={"dose": "float64"})
def dose_halves(doses: ir.Table) -> ir.Table:
    """Each distinct dose, and whether it lies in the upper half. The checks compare the halves as they would arms."""
    t = doses.filter(doses.dose.notnull()).group_by("dose").aggregate(units=ibis._.count())
    # Counts run over ranges of doses and then within each, so that no window holds every dose.
    t = t.cross_join(t.aggregate(low=t.dose.min(), high=t.dose.max(), everyone=t.units.sum()))
    t = t.mutate(part=(ratio(t.dose - t.low, t.high - t.low).fill_null(0) * _RANGES).floor())
    parts = t.group_by("part").aggregate(size=t.units.sum())
    parts = parts.select(
        "part", before=parts["size"].sum().over(ibis.cumulative_window(order_by="part")) - parts["size"]
    )
    t = t.join(parts, "part")
    through = t.before + t.units.sum().over(ibis.cumulative_window(group_by="part", order_by="dose"))
    return t.select("dose", is_higher=through * 2 - t.units > t.everyone)


@query(residuals=RESIDUALS)
def dose_diagnostics(residuals: ir.Table) -> ir.Table:
    """One row. Each test is of a product whose mean is zero where the adjustment is right."""
    t = residuals.mutate(
        **{name: residuals[name] - residuals[name].mean().over() for name in ("dose_fit", "outcome_fit")}
    )
    tests = {
        "dose_residual": (t.dose_residual, t.dose_fit),
        "outcome_residual": (t.outcome_residual, t.outcome_fit),
        "placebo": (t.placebo_residual, t.dose_residual),
    }
    sums = {"dose_squares": ((t.dose_fit + t.dose_residual) ** 2).sum()}
    for name, (left, right) in tests.items():
        sums |= {
            f"{name}_sum": (left * right).sum(),
            f"{name}_left": (left**2).sum(),
            f"{name}_right": (right**2).sum(),
        }
    clusters = t.group_by("draw").aggregate(**sums)
    t = clusters.aggregate(
        **{name: clusters[name].sum() for name in sums},
        **{f"{name}_variance": (clusters[f"{name}_sum"] ** 2).sum() for name in tests},
    )
    t = t.mutate(**{f"{name}_z": ratio(t[f"{name}_sum"], t[f"{name}_variance"].sqrt()) for name in tests})
    return t.select(
        **{f"{name}_p_value": two_sided_p(t[f"{name}_z"]) for name in tests},
        **{
            f"{name}_correlation": ratio(t[f"{name}_sum"], (t[f"{name}_left"] * t[f"{name}_right"]).sqrt())
            for name in tests
        },
        placebo_effect=ratio(t.placebo_sum, t.placebo_right),
        free_share=ratio(t.dose_residual_left, t.dose_squares),
    )
