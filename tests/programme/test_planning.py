"""The power that a plan states, against simulated tests."""

import numpy as np
import pyarrow as pa
import pytest

from tests.programme.shop import campaign
from uplift_engine.campaigns.planning import Past, designs
from uplift_engine.files.project import checked_plan

TESTS = 1_000


def outcomes(rng, x, is_revenue, lift=1.0):
    bought = rng.random(x.shape) < 0.2 * x**3 * lift
    return bought * (rng.lognormal(3, 1, x.shape) if is_revenue else 1.0)


@pytest.mark.parametrize("is_revenue", [False, True])
@pytest.mark.parametrize(("size", "control_share"), [(6_000, 0.5), (12_000, 0.2)])
def test_the_stated_power_is_the_simulated_one(is_revenue, size, control_share):
    rng = np.random.default_rng(0)
    x = rng.random(100_000)
    rows = pa.table(
        {
            "unit_id": np.arange(len(x)),
            "x": x,
            "outcome": outcomes(rng, x, is_revenue),
            "uplift_audience_units": [0] * len(x),
        }
    )
    past = Past.of(rows, ["x"])
    [design] = designs(checked_plan("cart", campaign("cart")), past, [size], [control_share], power=0.8)
    for column, slope in {"effect": 0, "effect_adjusted": 0.2 * np.exp(3.5 * is_revenue)}.items():
        means, variances = [], []
        for units, lift in ((size * (1 - control_share), 1 + design[column] / past.mean), (size * control_share, 1)):
            x = rng.random((TESTS, round(units)))
            residuals = outcomes(rng, x, is_revenue, lift) - slope * x**3
            means.append(residuals.mean(axis=1))
            variances.append(residuals.var(axis=1) / units)
        power = np.mean((means[0] - means[1]) / np.sqrt(sum(variances)) > 1.96)
        print(column, power)
        assert power == pytest.approx(0.8, abs=0.05)
