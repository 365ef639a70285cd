"""The shadow prices of limits: the duals of the linear programme that gives each unit its most gainful options.

HiGHS solves it on a weighted sample that holds every unit near a tie, and few of the others. The bounds are corrected
by what all units use at the last prices, so each solve refines the one before.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

SOLVED_UNITS = 8_000
_SOLVES = 4
_TIES_GO_IN = 1 - 1e-9  # so that rounding does not decide for the units at the margin


@dataclass(frozen=True)
class Programme:
    """A row for each option, which its unit has in one campaign. Units, campaigns and options are numbered from 0."""

    unit: np.ndarray
    campaign: np.ndarray
    option: np.ndarray
    gain: np.ndarray
    usage: sparse.csr_array  # of each limit
    bounds: np.ndarray
    cap: int = 1  # the most campaigns that may treat a unit

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return tuple(int(each.max()) + 1 for each in (self.option, self.campaign, self.unit))


def shadow_prices(programme: Programme) -> np.ndarray:
    units, rng = programme.shape[-1], np.random.default_rng(0)
    if units <= 2 * SOLVED_UNITS:
        return _duals(programme, np.ones(units), programme.bounds) * _TIES_GO_IN
    draw = rng.random(units)
    weight = (draw < SOLVED_UNITS / units) * units / SOLVED_UNITS
    prices, tried = _duals(programme, weight, programme.bounds), []
    for solve in range(_SOLVES):
        is_chosen, margin, surplus = _choices(programme, prices)
        tried.append((surplus + prices @ programme.bounds, prices))
        if solve < _SOLVES - 1:
            chance = np.minimum(SOLVED_UNITS / 5 / (1 + margin.argsort().argsort()), 1)
            weight = (draw < chance) / chance
            unsampled = (is_chosen * (1 - weight[programme.unit])) @ programme.usage
            prices = _duals(programme, weight, programme.bounds - unsampled)
    return min(tried, key=lambda each: each[0])[1] * _TIES_GO_IN  # each gives an upper bound on the optimum


def _choices(programme: Programme, prices: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Which options are taken at these prices, how near each unit is to choosing otherwise, and their net gain."""
    p = programme
    net, gains = np.full(p.shape, -np.inf), np.zeros(p.shape[-1])
    net[p.option, p.campaign, p.unit] = own = p.gain - p.usage @ prices
    np.maximum.at(gains, p.unit, p.gain)
    best, second = np.zeros(p.shape[1:]), np.full(p.shape[1:], -np.inf)
    for each in net:
        best, second = np.maximum(best, each), np.maximum(second, np.minimum(best, each))
    margin, floor = (best - second).min(axis=0), np.zeros(p.shape[-1])
    if len(best) > p.cap:
        floor, last = np.sort(best, axis=0)[-p.cap - 1 :][:2]
        margin = np.where(floor > 0, np.minimum(margin, last - floor), margin)
    is_chosen = (own == best[p.campaign, p.unit]) & (own > floor[p.unit])
    return is_chosen, margin / np.maximum(gains, 1e-300), float(own @ is_chosen)


def _duals(programme: Programme, weight: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    p, rows = programme, np.flatnonzero(weight[programme.unit])
    usage, scale = p.usage[rows], np.abs(p.gain[rows]).mean() or 1.0
    sizes = np.maximum(abs(usage).max(axis=0).toarray(), 1e-300)
    keys = [p.unit[rows], *[p.unit[rows] * p.shape[1] + p.campaign[rows]] * (p.cap > 1)]
    groups = [np.unique(key, return_index=True, return_inverse=True)[1:] for key in keys]
    choices = [sparse.csr_array((np.ones(len(rows)), (group, np.arange(len(rows))))) for _, group in groups]
    room = [weight[p.unit[rows]][first] * most for (first, _), most in zip(groups, (p.cap, 1), strict=False)]
    # A bound that nothing can meet is passed at a price that no option pays.
    excess = sparse.eye_array(len(bounds) + sum(map(len, room)), len(bounds))
    solved = linprog(
        np.r_[-p.gain[rows] / scale, np.full(len(bounds), 1e6)],
        A_ub=sparse.hstack([sparse.vstack([(usage / sizes).T, *choices]), -excess]),
        b_ub=np.concatenate([bounds / sizes, *room]),
        method="highs-ipm",
    )
    return np.maximum(-solved.ineqlin.marginals[: len(bounds)], 0) * scale / sizes
