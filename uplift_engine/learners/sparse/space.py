"""The features of one sample, binned once and shared by every sparse model fitted to it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from uplift_engine.learners.functions import Bin, Function, Lookup
from uplift_engine.learners.sample import Sample, quantile_edges
from uplift_engine.learners.sparse.curves import Curves, curves_for


@dataclass(frozen=True, eq=False)
class Space:
    features: Sequence[Curves]
    baseline: Curves | None = None  # the predicted outcome, where it serves as one more feature
    favoured: Sequence[Curves] = ()

    @classmethod
    def of(cls, sample: Sample) -> "Space":
        found = map(curves_for, sample.bins, sample.x.T, sample.is_category)
        return cls([curves for curves in found if curves is not None])

    def with_baseline(self, function: Function, values: np.ndarray, curves: Sequence[Lookup]) -> "Space":
        """An effect shows in the outcome of all arms together, so that model's features and curves are likelier."""
        known = [[curve.values for curve in curves if curve.bin is feature.bin] for feature in self.features]
        features = [feature.expecting(each) for feature, each in zip(self.features, known, strict=True)]
        favoured = [feature for feature, each in zip(features, known, strict=True) if each]
        baseline = curves_for(Bin(function, quantile_edges(values)), values, is_category=False)
        return Space([*features, baseline] if baseline else features, baseline, favoured)

    def without_baseline(self) -> "Space":
        return Space([feature for feature in self.features if feature is not self.baseline], None, self.favoured)

    @cached_property
    def probes(self) -> list[tuple[Curves, np.ndarray]]:
        return [(feature, probe) for feature in self.features for probe in feature.probes]

    @cached_property
    def probe_values(self) -> np.ndarray:
        """A row for each probe."""
        return np.array([probe.astype(np.float32).take(feature.packed_codes) for feature, probe in self.probes])

    def sums_by_bin(self, values: np.ndarray) -> list[np.ndarray]:
        """For each feature, a row of sums for each row of `values`, from a single pass over the units."""
        sums = self._membership @ np.ascontiguousarray(values.T, np.float32)
        return np.hsplit(sums.T.astype(np.float64), self._starts[1:-1])

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.cumsum([0, *(feature.bin.size for feature in self.features)])

    @cached_property
    def _membership(self) -> Any:
        from scipy.sparse import csc_array

        by_unit = np.ascontiguousarray(np.array([feature.packed_codes for feature in self.features]).T)
        cells = by_unit + self._starts[:-1].astype(np.int32)
        units, width = cells.shape
        parts = np.ones(cells.size, np.float32), cells.ravel(), np.arange(units + 1, dtype=np.int32) * width
        return csc_array(parts, shape=(self._starts[-1], units))
