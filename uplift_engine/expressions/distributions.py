"""Tail probabilities in plain SQL arithmetic, since warehouses have no error function."""

from collections.abc import Sequence
from functools import reduce

import ibis
import ibis.expr.types as ir

# A rational fit of erfc(z / sqrt 2) * exp(z^2 / 2) on [0, 37], highest power first. Its relative error is below 2e-11.
_NUMERATOR = (
    0.0004670135677683204,
    0.007260683906098374,
    0.05439299241343065,
    0.2451584459558409,
    0.6972063237985466,
    1.195447248975004,
    1.0,
)
_DENOMINATOR = (
    0.0005853147017852941,
    0.00909991843402677,
    0.06875678531148628,
    0.3163615904323209,
    0.9407965036103253,
    1.787654980304956,
    1.9933318108660216,
    1.0,
)
_UNDERFLOW_Z = 37.0


def two_sided_p(z: ir.Value) -> ir.Value:
    """P(|Z| > |z|) for a standard normal Z. The SQL repeats `z`, so pass a column rather than a long expression."""
    size = z.abs()
    tail = (size * size * -0.5).exp() * _polynomial(_NUMERATOR, size) / _polynomial(_DENOMINATOR, size)
    return ibis.ifelse(size > _UNDERFLOW_Z, 0.0, tail)


def chi_square_p(statistic: ir.Value, degrees: ir.Value) -> ir.Value:
    """P(X > statistic): exact for 1 and 2 degrees of freedom, and Wilson and Hilferty's approximation beyond."""
    size = statistic.abs()  # rounding can leave a sum of squares just below zero
    spread = 2.0 / (9.0 * degrees.nullif(0))
    z = ibis.ifelse(degrees == 1, size.sqrt(), ((size / degrees.nullif(0)) ** (1 / 3) - 1 + spread) / spread.sqrt())
    # One copy of the long expression serves all cases: the upper tail is p / 2 above zero and 1 - p / 2 below.
    upper = ibis.ifelse(z < 0, 1.0, 0.0) + two_sided_p(z) * ibis.cases((degrees == 1, 1.0), (z < 0, -0.5), else_=0.5)
    return ibis.cases((degrees != 2, upper), (size > _UNDERFLOW_Z**2, 0.0), (degrees == 2, (size * -0.5).exp()))


def _polynomial(coefficients: Sequence[float], x: ir.Value) -> ir.Value:
    return reduce(lambda total, coefficient: x * total + coefficient, coefficients)
