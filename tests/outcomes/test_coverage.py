"""The intervals of further outcomes cover as often as they say, in 1,000 simulations each."""

import pytest

from benchmarks.outcome_coverage import of_delivery, of_shapes, of_survival

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("simulation", [of_shapes, of_delivery, lambda: of_survival([], size=1_000)])
def test_intervals_cover(simulation):
    assert {name: share for name, share in simulation() if not 0.93 <= share <= 0.97} == {}
