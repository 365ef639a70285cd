"""What scores say about units, and whether today's units are still like those that the model learned from."""

import ibis
import ibis.expr.types as ir

from uplift_engine.expressions.query import formula, query

UPLIFT_SHARE_OF_BASELINE = 0.1
MODERATE_DRIFT, LARGE_DRIFT = 0.1, 0.25
LEAST_SHARE = 5e-4  # half of what the stored quantiles resolve; it keeps an empty bin's logarithm finite


@formula(declared="float64", control_mean="float64")
def uplift_threshold(declared: ir.Value, control_mean: ir.Value) -> ir.Value:
    """How large an effect must be to count. Unless declared, a tenth of the control's rate."""
    return declared.fill_null(UPLIFT_SHARE_OF_BASELINE * control_mean)


@formula(uplift="float64", outcome_control="float64", uplift_threshold="float64", baseline_threshold="float64")
def response_group(
    uplift: ir.Value, outcome_control: ir.Value, uplift_threshold: ir.Value, baseline_threshold: ir.Value
) -> ir.Value:
    """A label of the scores: no unit's own effect is ever seen."""
    return ibis.cases(
        (uplift > uplift_threshold, "persuadable"),
        (uplift < -uplift_threshold, "sleeping_dog"),
        (outcome_control >= baseline_threshold, "sure_thing"),
        else_="lost_cause",
    )


@query(
    bins={
        "kind": "string",
        "name": "string",
        "arm": "string",
        "bin": "int64",
        "training_share": "float64",
        "training_units": "int64",
        "units": "int64",
    }
)
def drift(bins: ir.Table) -> ir.Table:
    """The population stability index of each feature and score. Bin 0 holds missing values, and 1 new levels."""
    keys = ["kind", "name", "arm"]
    units = bins.units.cast("float64")
    bins = bins.mutate(share=units / units.sum().over(group_by=keys).nullif(0))
    now, then = ibis.greatest(bins.share, LEAST_SHARE), ibis.greatest(bins.training_share, LEAST_SHARE)
    totals = bins.group_by(keys).aggregate(
        units=bins.units.sum(),
        training_units=bins.training_units.max(),
        used_bins=bins.count(where=bins.training_share > 0),
        psi=((now - then) * (now / then).ln()).sum(),
        training_missing_share=bins.training_share.sum(where=bins.bin == 0),
        missing_share=bins.share.sum(where=bins.bin == 0),
    )
    totals = totals.filter(totals.units > 0)
    # Small samples differ by chance. Three times the index that chance gives on average is not held against them.
    chance = 3.0 * totals.used_bins * (1.0 / totals.units.cast("float64") + 1.0 / totals.training_units.cast("float64"))
    beyond = totals.psi - chance
    status = ibis.cases((beyond > LARGE_DRIFT, "large"), (beyond > MODERATE_DRIFT, "moderate"), else_="stable")
    return totals.select(*keys, "units", "psi", "training_missing_share", "missing_share", status=status)
