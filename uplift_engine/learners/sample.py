"""Training units in the form that learners take."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from uplift_engine.learners.features import Column
from uplift_engine.learners.functions import Bin, Constant, Feature, Filled, Function, Lookup

NUMERIC_BINS = 40
TAIL_SHARES = (0.002, 0.005, 0.012)
ROWS_FOR_QUANTILES = 50_000


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows are shuffled in a way that depends on their contents and the seed alone."""

    columns: Sequence[Column]
    x: np.ndarray
    y: np.ndarray
    arm: np.ndarray  # 0 is the control
    propensity: np.ndarray  # a column for each arm; the arms' shares until a propensity model has been fitted
    weight: np.ndarray
    fold: np.ndarray
    cluster: np.ndarray | None
    transformed_outcome: np.ndarray | None
    is_binary: bool
    is_observational: bool
    seed: int
    propensity_model: Sequence[Function] | None = None
    offered: np.ndarray | None = None  # a column for each arm, where some units could not have got some arms

    def __len__(self) -> int:
        return len(self.y)

    @property
    def arm_count(self) -> int:
        return self.propensity.shape[1]

    @property
    def treated_arms(self) -> range:
        return range(1, self.arm_count)

    @property
    def chances(self) -> Sequence[Function]:
        """Each arm's probability as a function of the features."""
        return self.propensity_model or [Constant(float(share)) for share in self.shares]

    @cached_property
    def shares(self) -> np.ndarray:
        return np.average(self.propensity, axis=0, weights=self.weight)

    @cached_property
    def probability(self) -> np.ndarray:
        """Of the arm that each unit received."""
        return self.propensity[np.arange(len(self)), self.arm]

    @cached_property
    def arm_residual(self) -> np.ndarray:
        """With two arms: being treated, less its probability."""
        return self.arm - self.propensity[:, 1]

    @cached_property
    def balanced_weight(self) -> np.ndarray:
        """Undoes design probabilities that vary by unit, which may follow something that is not a feature."""
        return self.weight if self.is_observational else self.weight * self.shares[self.arm] / self.probability

    @cached_property
    def folds(self) -> list[int]:
        return np.flatnonzero(np.bincount(self.fold)).tolist()

    @cached_property
    def inputs(self) -> list[Function]:
        return [Feature(index) for index in range(len(self.columns))]

    @cached_property
    def is_category(self) -> list[bool]:
        return [column.levels is not None for column in self.columns]

    @cached_property
    def bins(self) -> list[Bin]:
        return [
            Bin(source, quantile_edges(values) if column.levels is None else np.arange(len(column.levels)) + 0.5)
            for source, column, values in zip(self.inputs, self.columns, self.x.T, strict=True)
        ]

    @cached_property
    def design(self) -> dict[str, Function]:
        """Named columns without categories or missing values, for estimators that take neither."""
        design: dict[str, Function] = {}
        for column, source, bins, values in zip(self.columns, self.inputs, self.bins, self.x.T, strict=True):
            known = values[~np.isnan(values)]
            if column.levels is None and len(known):
                design[column.name] = Filled(source, float(known.mean(dtype=float)))
            for code, level in enumerate(column.levels or ()):
                design[f"{column.name} = {level}"] = Lookup(bins, np.eye(bins.size)[code + 1])
            if len(known) < len(values):
                design[f"{column.name} is null"] = Lookup(bins, np.eye(bins.size)[0])
        return design

    def held_out(self, by_fold: Any) -> np.ndarray:
        """From a row of values for the fit without each fold, each unit's value from the fit without its own."""
        return np.asarray(by_fold)[np.cumsum(np.bincount(self.fold) > 0)[self.fold] - 1, np.arange(len(self))]

    def take(self, chosen: np.ndarray) -> Sample:
        rows = np.flatnonzero(chosen)
        held = {field.name: getattr(self, field.name) for field in fields(self)}
        taken = {name: take_rows(value, rows) for name, value in held.items() if isinstance(value, np.ndarray)}
        return self._sharing_bins(replace(self, **taken))  # type: ignore[arg-type]

    def contrast(self, arm: int) -> Sample:
        """The two-arm experiment of one treated arm against the controls that could have got it."""
        if self.arm_count == 2:
            return self
        could_have = True if self.offered is None else self.offered[:, arm]
        pair = self.take((self.arm == 0) & could_have | (self.arm == arm))
        chances = pair.propensity[:, [0, arm]]
        either = chances.sum(axis=1)
        target = None if pair.transformed_outcome is None else pair.transformed_outcome * either
        two_arms = replace(pair, arm=np.minimum(pair.arm, 1), propensity=chances / either[:, None])
        return self._sharing_bins(replace(two_arms, transformed_outcome=target, propensity_model=None, offered=None))

    def _sharing_bins(self, other: Sample) -> Sample:
        """Functions fitted on parts of a sample then bin each feature once between them."""
        vars(other).update(inputs=self.inputs, bins=self.bins)
        return other


def take_rows(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Keeps a matrix in column order."""
    return values.T.take(rows, axis=-1).T


def quantile_edges(values: np.ndarray, count: int = NUMERIC_BINS) -> np.ndarray:
    """Cuts halfway between neighbouring values, at equal shares and more finely in the tails."""
    head = values[~np.isnan(values)][:ROWS_FOR_QUANTILES].astype(float)
    distinct, counts = np.unique(head, return_counts=True)
    cuts = distinct[:-1] / 2 + distinct[1:] / 2
    if len(distinct) <= count:
        return cuts
    shares = np.concatenate([TAIL_SHARES, np.arange(1, count) / count, 1 - np.array(TAIL_SHARES)])
    places = np.searchsorted(counts.cumsum(), shares * len(head))
    common = np.flatnonzero(counts >= len(head) / count)  # such as the zeros of a spend column: a bin of their own
    return cuts[np.unique(np.concatenate([places, common - 1]).clip(0, len(cuts) - 1))]
