"""The size of a test that has yet to run."""

import ibis
import ibis.expr.types as ir

from uplift_engine.conventions import Z_95
from uplift_engine.expressions.evaluation.inputs import ratio
from uplift_engine.expressions.query import query

DESIGNS = dict.fromkeys(
    (
        *("units", "control_share", "treated_arms", "power_z"),
        *("mean", "variance", "explained"),  # of the outcome; `explained` is the share that the features take off
        "direction",  # -1 where the hoped-for effect is a fall
        *("effect_spread", "features"),
    ),
    "float64",
)


@query(designs=DESIGNS)
def smallest_effects(designs: ir.Table) -> ir.Table:
    """The effect that each design shows with its power, and the units that a ranking needs to show.

    The effect is taken to change how many respond, and not by how much, so the treated arm's variance moves with it.
    A model of d features learns the share u / (u + d) of the variance of effects, where u is the test's signal.
    """
    t = designs.mutate(
        n_control=designs.units * designs.control_share,
        n_treated=designs.units * (1 - designs.control_share) / designs.treated_arms,
        needed=(designs.power_z + Z_95) ** 2,
    )
    growth = ibis.ifelse(t["mean"] > 0, ratio(t.variance, t["mean"]) - t["mean"], 0.0) * t.direction
    lead, half = 1 + t.needed / t.n_treated, t.needed * growth / t.n_treated / 2
    thinness = 1 / t.n_control + 1 / t.n_treated

    def effect(variance: ir.Value) -> ir.Value:
        return (half + (half**2 + lead * t.needed * variance * thinness).sqrt()) / lead * t.direction

    left = t.variance * (1 - t.explained)
    signal = t.needed + (t.needed**2 + t.needed * t.features * 2).sqrt()  # cross-fitting doubles the noise
    return t.select(
        *("units", "control_share"),
        treated_units=t.n_treated * t.treated_arms,
        effect=effect(t.variance),
        effect_adjusted=effect(left),
        units_to_target=ratio(signal * left * thinness * t.units, t.effect_spread**2).ceil(),
    )
