"""The features of one sample, binned once and shared by every sparse model fitted to it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from uplift_engine.learners.functions import Bin, Function, Lookup, blocks
from uplift_engine.learners.sample import Sample, quantile_edges
from uplift_engine.learners.sparse.curves import Curves, curves_for

UNITS_AT_ONCE, FEATURES_AT_ONCE = 8_192, 32  # bound the memory that a wide sample needs beyond its bins


@dataclass(frozen=True, eq=False)
class Space:
    features: Sequence[Curves]
    baseline: Curves | None = None  # the predicted outcome, where it serves as one more feature
    favoured: Sequence[Curves] = ()

    @classmethod
    def of(cls, sample: Sample) -> Space:
        found = map(curves_for, sample.bins, sample.x.T, sample.is_category, strict=True)
        return cls([curves for curves in found if curves is not None])

    def with_baseline(self, function: Function, values: np.ndarray, curves: Sequence[Lookup]) -> Space:
        """An effect shows in the outcome of all arms together, so that model's features and curves are likelier."""
        known = [[curve.values for curve in curves if curve.bin is feature.bin] for feature in self.features]
        features = [feature.expecting(each) for feature, each in zip(self.features, known, strict=True)]
        favoured = [feature for feature, each in zip(features, known, strict=True) if each]
        baseline = curves_for(Bin(function, quantile_edges(values)), values, is_category=False)
        return Space([*features, baseline] if baseline else features, baseline, favoured)

    def without_baseline(self) -> Space:
        return Space([feature for feature in self.features if feature is not self.baseline], None, self.favoured)

    @cached_property
    def probes(self) -> list[tuple[Curves, np.ndarray]]:
        return [(feature, probe) for feature in self.features for probe in feature.probes]

    def probe_values(self, units: slice | np.ndarray) -> np.ndarray:
        """A row for each probe."""
        return np.array([probe.astype(np.float32).take(feature.codes[units]) for feature, probe in self.probes])

    def sums_by_bin(self, values: np.ndarray) -> list[np.ndarray]:
        """For each feature, a row of sums for each row of `values`."""
        groups = (self.features[some] for some in blocks(len(self.features), FEATURES_AT_ONCE))
        return [sums for features in groups for sums in _sums_by_bin(features, values)]


def _sums_by_bin(features: Sequence[Curves], values: np.ndarray) -> list[np.ndarray]:
    from scipy.sparse import coo_array

    starts = np.cumsum([0, *(feature.bin.size for feature in features)], dtype=np.int32)
    sums = np.zeros((starts[-1], len(values)))
    for block in blocks(values.shape[1], UNITS_AT_ONCE):
        bins = np.array([feature.codes[block] for feature in features]) + starts[:-1, None]
        cells = bins.ravel(), np.tile(np.arange(bins.shape[1], dtype=np.int32), len(bins))
        membership = coo_array((np.ones(bins.size, np.float32), cells), (len(sums), bins.shape[1]))
        sums += membership @ np.ascontiguousarray(values[:, block].T, np.float32)
    return np.hsplit(sums.T, starts[1:-1])
