"""The doses at which results are given. All were observed, and each stands for the doses nearest to it."""

import numpy as np

from uplift_engine.errors import UpliftError

MOST_COUNTED_DOSES = 21
QUANTILES = 10
LEAST_UNITS = 10  # at each dose of the grid
TAIL = 0.01
OUTSIDE = -1


def dose_grid(dose: np.ndarray) -> np.ndarray:
    """Every value of a counted dose, or the deciles of a continuous one. Rare doses are passed over."""
    values, counts = np.unique(dose, return_counts=True)
    grid = values[counts >= LEAST_UNITS]
    if len(grid) > MOST_COUNTED_DOSES or counts[counts >= LEAST_UNITS].sum() < (1 - TAIL) * len(dose) - LEAST_UNITS:
        grid = _deciles(dose)
    if len(grid) < 2:
        raise UpliftError(
            f"Learning a response needs two doses with {LEAST_UNITS} units at each, and {len(dose):,} units got "
            f"{len(values):,} distinct doses. Gather more units, or vary the dose."
        )
    return grid


def _deciles(dose: np.ndarray) -> np.ndarray:
    low, high = np.quantile(dose, [TAIL, 1 - TAIL], method="nearest")
    reach = (high - low) / 20  # an extreme that lies further out is a thin tail, where nothing can be claimed
    low, high = dose[dose >= low - reach].min(), dose[dose <= high + reach].max()
    if low > dose.min() or high < dose.max():
        tails = np.quantile(dose, [TAIL, 1 - TAIL], method="nearest")
        low, high = (tails[0] if low > dose.min() else low), (tails[1] if high < dose.max() else high)
    above = dose[(dose > low) & (dose <= high)]
    if not len(above):
        return np.array([low])
    grid = np.unique([low, *np.quantile(above, np.arange(1, QUANTILES) / QUANTILES, method="nearest"), high])
    while len(grid) > 2:
        level = nearest_level(grid, dose)
        counts = np.bincount(level[level != OUTSIDE], minlength=len(grid))
        if counts.min() >= LEAST_UNITS:
            break
        grid = np.delete(grid, np.clip(counts.argmin(), 1, len(grid) - 2))
    return grid


def nearest_level(grid: np.ndarray, dose: np.ndarray) -> np.ndarray:
    """Each dose's place in the grid."""
    level = np.searchsorted((grid[:-1] + grid[1:]) / 2, dose)
    return np.where((dose >= grid[0]) & (dose <= grid[-1]), level, OUTSIDE)


def level_shares(level: np.ndarray, levels: int, stratum: np.ndarray) -> np.ndarray:
    """A row for each stratum, numbered from 0: the share of its units at each level."""
    inside = level != OUTSIDE
    cells = np.bincount(stratum[inside] * levels + level[inside], minlength=(stratum.max(initial=0) + 1) * levels)
    counts = cells.reshape(-1, levels)
    return counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)


def dose_labels(doses: np.ndarray) -> list[str]:
    """Names for results: six digits, or as many as tell the doses apart."""
    for digits in range(6, 18):
        labels = [np.format_float_positional(dose + 0.0, digits, fractional=False, trim="-") for dose in doses]
        if len(set(labels)) == len(set(doses)):
            break
    return labels
