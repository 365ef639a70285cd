"""A short run of the coverage study; docs/evaluation.md has the full one."""

import pytest

from benchmarks.evaluation_coverage import DESIGNS, study
from benchmarks.repeated_splits import coverage as coverage_of_medians


@pytest.mark.slow
@pytest.mark.parametrize(
    ("design", "experiments"),
    [("balanced", 600), ("revenue", 500), ("clustered", 500), ("unequal", 250), ("95/5", 300)],
)
def test_intervals_cover_and_tests_keep_their_level(design, experiments):
    coverage, false_alarms = study(DESIGNS[design], experiments)
    chance = 3 * (0.95 * 0.05 / experiments) ** 0.5
    dense = coverage.coverage[coverage.events >= 50]
    assert coverage.coverage.min() >= 0.94 - chance
    assert 0.93 <= dense.mean() <= 0.97
    assert false_alarms.max() <= 0.055 + chance
    if design == "unequal":  # the plain cluster-robust interval of the average effect covers 91%
        assert coverage.query("quantity == 'effect' and percent == 100").coverage.min() >= 0.935


@pytest.mark.slow
def test_medians_over_repeated_splits_cover_at_least_95_percent():
    assert coverage_of_medians(300, splits=5, spread=0.3).min() >= 0.95
