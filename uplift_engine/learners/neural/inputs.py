"""Features as a network takes them: numbers as normal scores, levels and missing values as indicators."""

import numpy as np

from uplift_engine.learners.functions import Feature, Function, Lookup
from uplift_engine.learners.neural.layers import Interpolated, Joined
from uplift_engine.learners.sample import ROWS_FOR_QUANTILES, Sample

KNOTS = 25
FURTHEST_SCORE = 3.0
MIN_UNITS = 10  # a rarer level counts as no level


def network_inputs(sample: Sample) -> Joined:
    inputs: list[Function] = []
    for index, (column, bins) in enumerate(zip(sample.columns, sample.bins, strict=True)):
        values = sample.x[:ROWS_FOR_QUANTILES, index]
        counts = np.bincount(bins.of(values), minlength=bins.size)
        indicated = counts[:1] if column.levels is None else counts
        inputs += [Lookup(bins, np.eye(bins.size)[code]) for code in np.flatnonzero(indicated >= MIN_UNITS)]
        if column.levels is None:
            inputs.append(normal_score(Feature(index), values[~np.isnan(values)]))
    return Joined(inputs or [normal_score(Feature(0), np.empty(0))])


def normal_score(source: Function, values: np.ndarray) -> Interpolated:
    """Makes skewed amounts, outliers and units of measure all look alike."""
    from scipy.special import ndtr, ndtri

    if not len(values):
        return Interpolated(source, np.zeros(1), np.zeros(1))
    ordered = np.sort(values)
    shares = ndtr(np.linspace(-FURTHEST_SCORE, FURTHEST_SCORE, KNOTS))
    knots = np.unique(ordered[(shares * len(ordered)).astype(int)])
    ranks = (ordered.searchsorted(knots, "left") + ordered.searchsorted(knots, "right")) / 2
    return Interpolated(source, knots, ndtri(ranks / len(ordered)))
