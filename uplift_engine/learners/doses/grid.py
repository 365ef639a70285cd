"""The doses at which results are given. All were observed, and each stands for the doses nearest to it."""

import numpy as np

from uplift_engine.errors import UpliftError

MAX_COUNTED_DOSES = 21
QUANTILES = 10
MIN_UNITS = 10  # at each dose of the grid
TAIL = 0.01
OUTSIDE = -1


def dose_grid(dose: np.ndarray, weight: np.ndarray | None = None) -> np.ndarray:
    """Every value of a counted dose, or the deciles of a continuous one. Rare doses are passed over."""
    values, counts = np.unique(dose, return_counts=True)
    grid = values[counts >= MIN_UNITS]
    most = 1 - TAIL - MIN_UNITS / len(dose)
    if len(grid) > MAX_COUNTED_DOSES or np.average(np.isin(dose, grid), weights=weight) < most:
        grid = _deciles(dose, weight)
    if len(grid) < 2:
        raise UpliftError(
            f"Learning a response needs two doses with {MIN_UNITS} units at each, and {len(dose):,} units got "
            f"{len(values):,} distinct doses. Gather more units, or vary the dose."
        )
    return grid


def _deciles(dose: np.ndarray, weight: np.ndarray | None) -> np.ndarray:
    def quantiles(shares: np.ndarray, among: np.ndarray | slice) -> np.ndarray:
        if weight is None:
            return np.quantile(dose[among], shares, method="nearest")
        return np.quantile(dose[among], shares, method="inverted_cdf", weights=weight[among])

    low, high = tails = quantiles(np.array([TAIL, 1 - TAIL]), slice(None))
    reach = (high - low) / 20  # an extreme that lies further out is a thin tail, where nothing can be claimed
    low, high = dose[dose >= low - reach].min(), dose[dose <= high + reach].max()
    low, high = (tails[0] if low > dose.min() else low), (tails[1] if high < dose.max() else high)
    above = (dose > low) & (dose <= high)
    if not above.any():
        return np.array([low])
    grid = np.unique([low, *quantiles(np.arange(1, QUANTILES) / QUANTILES, above), high])
    while len(grid) > 2:
        level = nearest_level(grid, dose)
        counts = np.bincount(level[level != OUTSIDE], minlength=len(grid))
        if counts.min() >= MIN_UNITS:
            break
        grid = np.delete(grid, np.clip(counts.argmin(), 1, len(grid) - 2))
    return grid


def nearest_level(grid: np.ndarray, dose: np.ndarray) -> np.ndarray:
    """Each dose's place in the grid."""
    level = np.searchsorted((grid[:-1] + grid[1:]) / 2, dose)
    return np.where((dose >= grid[0]) & (dose <= grid[-1]), level, OUTSIDE)


def level_shares(level: np.ndarray, levels: int, stratum: np.ndarray, weight: np.ndarray | None = None) -> np.ndarray:
    """A row for each stratum, numbered from 0: the share of its units at each level."""
    inside = level != OUTSIDE
    cell, cells = stratum[inside] * levels + level[inside], (stratum.max(initial=0) + 1) * levels
    counts = np.bincount(cell, None if weight is None else weight[inside], cells).reshape(-1, levels)
    totals = counts.sum(axis=1, keepdims=True)
    return counts / np.where(totals > 0, totals, 1)


def dose_labels(doses: np.ndarray) -> list[str]:
    """Names for results: six digits, or as many as tell the doses apart."""
    for digits in range(6, 18):
        labels = [np.format_float_positional(dose + 0.0, digits, fractional=False, trim="-") for dose in doses]
        if len(set(labels)) == len(set(doses)):
            break
    return labels
