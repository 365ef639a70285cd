"""Overlap, and tests of the adjustment, where propensities are estimated."""

import ibis
import ibis.expr.types as ir
from ibis import _

from uplift_engine.expressions.distributions import two_sided_p
from uplift_engine.expressions.query import formula, query

NUISANCE = {
    "unit_id": "string",
    "round": "string",
    "draw": "string",  # the cluster, or else the unit
    "arm": "string",
    "is_control": "boolean",
    "is_received": "boolean",
    "is_on_treated": "boolean",
    **dict.fromkeys(("outcome", "propensity", "prediction", "placebo", "placebo_prediction"), "float64"),
}
OVERLAP = {
    "unit_id": "string",
    "round": "string",
    "arm": "string",
    "probability": "float64",
    "target_probability": "float64",
    "has_overlap": "boolean",
}
_UNIT = ["unit_id", "round"]
_LEAST_PROPENSITY = 0.02  # or a quarter of the arm's share, if that is less
_BINS = 50


@query(nuisance=NUISANCE)
def unit_overlap(nuisance: ir.Table) -> ir.Table:
    """The inverse of `target_probability` weights a unit towards those whom average effects describe."""
    shares = nuisance.group_by("arm").aggregate(share=_.is_received.cast("int32").mean())
    rows = nuisance.join(shares, "arm")
    is_open = rows.propensity >= ibis.least(rows.share / 4, _LEAST_PROPENSITY)
    units = rows.group_by(_UNIT).aggregate(
        arm=rows.arm.max(where=rows.is_received),
        probability=rows.propensity.max(where=rows.is_received),
        tilt=ibis.ifelse(rows.is_on_treated, 1 - rows.propensity, 1.0).max(where=rows.is_control),
        has_overlap=is_open.all(),
    )
    return units.select(*_UNIT, "arm", "probability", "has_overlap", target_probability=_.probability / _.tilt)


@query(nuisance=NUISANCE, overlap=OVERLAP)
def propensity_histogram(nuisance: ir.Table, overlap: ir.Table) -> ir.Table:
    treated = nuisance.filter(~_.is_control).select(*_UNIT, "arm", "propensity")
    rows = treated.join(overlap.select(*_UNIT, "has_overlap", arm_received=_.arm), _UNIT)
    low = ibis.least((rows.propensity * _BINS).floor().cast("float64"), _BINS - 1) / _BINS
    bins = rows.group_by("arm", "arm_received", propensity_low=low).aggregate(
        n_units=rows.count(), n_left_out=rows.count(where=~rows.has_overlap)
    )
    return bins.mutate(propensity_high=_.propensity_low + 1 / _BINS)


@query(nuisance=NUISANCE, overlap=OVERLAP)
def adjustment_diagnostics(nuisance: ir.Table, overlap: ir.Table) -> ir.Table:
    """For each treated arm. Each test is of a product of residuals whose mean is zero if the adjustment is right."""
    kept = overlap.filter(_.has_overlap).select(*_UNIT, weight=1 / _.target_probability)
    control = nuisance.filter(_.is_control).select(
        *_UNIT, "is_received", "propensity", "prediction", "placebo_prediction"
    )
    control = control.rename({f"control_{name}": name for name in control.columns if name not in _UNIT})
    pairs = nuisance.view().filter(~_.is_control).join(control, _UNIT).join(kept, _UNIT)
    pairs = pairs.mutate(units=pairs.weight.count().over(group_by="arm").cast("float64"))
    t = pairs.filter(_.is_received | _.control_is_received)
    chance = t.propensity / (t.propensity + t.control_propensity)
    t = t.mutate(
        chance=chance,
        fitted=ibis.ifelse(t.is_received, t.prediction, t.control_prediction),
        surprise=t.is_received.cast("int32") - chance,
        placebo_miss=t.placebo - chance * t.placebo_prediction - (1 - chance) * t.control_placebo_prediction,
    )
    t = t.mutate(
        miss=t.outcome - t.fitted,
        centred_chance=t.chance - t.chance.mean().over(group_by="arm"),
        centred_fit=t.fitted - t.fitted.mean().over(group_by="arm"),
    )
    tests = {
        "treatment_residual": (t.surprise, t.centred_chance),
        "outcome_residual": (t.miss, t.centred_fit),
        "placebo": (t.placebo_miss, t.surprise),
    }
    sums = {"rows": t.count().cast("float64"), "miss": (t.miss**2).sum()}
    for name, (left, right) in tests.items():
        sums |= {name: (left * right).sum(), f"{name}_left": (left**2).sum(), f"{name}_right": (right**2).sum()}
    for side, is_in in (("treated", t.is_received), ("control", ~t.is_received)):
        sums |= {f"{side}_w": t.weight.sum(where=is_in), f"{side}_ww": (t.weight**2).sum(where=is_in)}
    clusters = t.group_by("arm", "units", "draw").aggregate(**sums)
    arms = clusters.group_by("arm", "units").aggregate(
        **{name: clusters[name].sum() for name in sums},
        **{f"{name}_variance": (clusters[name] ** 2).sum() for name in tests},
    )
    scored = arms.mutate(**{f"{name}_z": arms[name] / arms[f"{name}_variance"].sqrt().nullif(0) for name in tests})
    spread = scored.treated_ww / scored.treated_w**2 + scored.control_ww / scored.control_w**2
    return scored.select(
        "arm",
        **{f"{name}_p_value": two_sided_p(scored[f"{name}_z"]) for name in tests},
        **{
            f"{name}_correlation": scored[name] / (scored[f"{name}_left"] * scored[f"{name}_right"]).sqrt().nullif(0)
            for name in tests
        },
        placebo_effect=scored.placebo / scored.placebo_right,
        bias_scale=(scored.miss / scored.rows * scored.units * spread).sqrt(),
    )


@formula(effect="float64", bias_scale="float64")
def robustness_value(effect: ir.Value, bias_scale: ir.Value) -> ir.Value:
    """The share of the unexplained, in both the outcome and the weights, that a confounder needs to erase an effect.

    Bias is at most bias_scale * r / sqrt(1 - r) where both shares are r, and this solves that for r.
    """
    squared = (effect / bias_scale.nullif(0)) ** 2
    return ((squared**2 + 4 * squared).sqrt() - squared) / 2
