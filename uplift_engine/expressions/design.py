"""What the design of an experiment says about one unit."""

import ibis
import ibis.expr.types as ir

from uplift_engine.expressions.query import formula


@formula(outcome="float64", probability="float64", is_control="boolean")
def transformed_outcome(outcome: ir.Value, probability: ir.Value, is_control: ir.Value) -> ir.Value:
    """Counting other arms' units as zero, its mean is an arm's effect. `probability` is of the arm received."""
    return ibis.ifelse(is_control, -outcome, outcome) / probability
