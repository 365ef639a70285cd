"""The posterior of a curve over one feature's bins, averaged over plausible shapes and sizes."""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from uplift_engine.learners.functions import Bin, sigmoid

# Prior on a curve's variance, in units of the sampling variance of a mean.
SIZES = 3.0 ** np.arange(1, 12)
LOG_SIZE_PRIOR = np.log(SIZES**-0.25 / (SIZES**-0.25).sum())
KNOTS = np.linspace(0.1, 0.9, 9)[:, None]
TINY = 1e-12
_COPIES = 4
_STEPS = 500  # of the table of Bayes factors, for each unit of log(1 + z squared)


@dataclass(frozen=True, eq=False)
class Curves:
    """The prior for one feature. A shape has one free coefficient, and a family has one for each of its columns."""

    bin: Bin
    codes: np.ndarray  # each unit's bin
    centres: np.ndarray  # the feature's mean in each bin
    probes: np.ndarray  # a few standardised shapes, for finding pairs and for ridge regression
    shapes: np.ndarray
    log_shape_prior: np.ndarray
    families: list[tuple[float, np.ndarray | None]]  # prior probability and basis; None is a free value for each bin

    @cached_property
    def _cells(self) -> np.ndarray:
        """Neighbouring units add to different copies of their bin, so that one addition need not wait for another."""
        return self.codes.astype(np.intp) * _COPIES + (np.arange(len(self.codes)) & _COPIES - 1)

    def at_units(self, curves: np.ndarray) -> np.ndarray:
        return curves.repeat(_COPIES, axis=-1).take(self._cells, axis=-1)

    def sums(self, values: np.ndarray, group: np.ndarray | None = None) -> np.ndarray:
        """By bin, with a row for each group of units."""
        sums = np.zeros((1 if group is None else group.max() + 1, self.bin.size, _COPIES))
        np.add.at(sums.ravel(), self._cells if group is None else self._cells + sums[0].size * group, values)
        return sums.sum(axis=2)

    def posterior(
        self, score: np.ndarray, information: np.ndarray, noise: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Log Bayes factor against a flat curve, mean of the centred curve, and its level, for each row of sums.

        The arguments are sums by bin. Where the squared scores in `noise` exceed the information, as one
        huge order makes them, the evidence is discounted in proportion.
        """
        total = information.sum(axis=1, keepdims=True) + TINY
        level = score.sum(axis=1, keepdims=True) / total
        score = score - information * level
        filled = (information > 0).sum(axis=1, keepdims=True)
        trust = 1 / np.maximum(1, (noise / (information + TINY)).sum(axis=1, keepdims=True) / (filled + TINY))
        options = [self._shape_posterior(score, information, noise, total)]
        for prior, basis in self.families:
            evidence, curve = _family_posterior(basis, score * trust, information * trust, total * trust)
            options.append((evidence + np.log(prior), curve))
        evidence, chances = normalised(np.column_stack([evidence for evidence, _ in options]))
        mean = np.einsum("po,opb->pb", chances, np.array([curve for _, curve in options]))
        return evidence, mean - (information * mean).sum(axis=1, keepdims=True) / total, level[:, 0]

    def expecting(self, curves: list[np.ndarray]) -> Curves:
        """Gives half of the prior to the shapes of these curves."""
        share = np.bincount(self.codes, minlength=self.bin.size) / len(self.codes)
        if not (curves := [curve for curve in curves if np.ptp(curve[share > 0]) > 1e-9]):
            return self
        log_prior = np.r_[self.log_shape_prior, np.full(len(curves), -np.log(len(curves)))] - np.log(2)
        shapes = np.vstack([self.shapes, _standardised(np.array(curves), share)])
        families = [(prior / 2, basis) for prior, basis in self.families]
        return replace(self, shapes=shapes, log_shape_prior=log_prior, families=families)

    def screen(self, score: np.ndarray, information: np.ndarray) -> np.ndarray:
        """A quick log Bayes factor, which takes each family's columns as orthogonal and its sizes more coarsely."""
        total = information.sum(axis=1, keepdims=True) + TINY
        score = score - information * (score.sum(axis=1, keepdims=True) / total)
        options = [
            _one_coefficient((score @ self.shapes.T) ** 2 / self._precision(information, total))[0]
            + self.log_shape_prior
        ]
        for prior, basis in self.families:
            along, known = (score, information) if basis is None else (score @ basis, information @ basis**2)
            sizes = (SIZES[::2] / total)[..., None]
            spread = 1 + sizes * known[:, None, :]
            evidence = (sizes / spread * along[:, None, :] ** 2 - np.log(spread)).sum(axis=2) / 2
            options.append(evidence + LOG_SIZE_PRIOR[::2] + np.log(2 * prior))
        return normalised(np.hstack(options))[0]

    def _precision(self, information: np.ndarray, total: np.ndarray) -> np.ndarray:
        return np.maximum(information @ self.shapes.T**2 - (information @ self.shapes.T) ** 2 / total, 1e-6 * total)

    def _shape_posterior(
        self, score: np.ndarray, information: np.ndarray, noise: np.ndarray, total: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        shapes, precision = self.shapes.T, self._precision(information, total)
        mean, along = information @ shapes / total, score @ shapes
        variance = noise @ self.shapes.T**2 - 2 * mean * (noise @ shapes) + mean**2 * noise.sum(axis=1, keepdims=True)
        by_shape, kept = _one_coefficient(along**2 / np.maximum(precision, variance))
        evidence, chances = normalised(by_shape + self.log_shape_prior)
        return evidence, (chances * kept * along / precision) @ self.shapes


def _one_coefficient(z_squared: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The log Bayes factor of a coefficient, and the share of its estimate that the posterior mean keeps."""
    shortfall, kept = _tabulated()
    place = np.minimum(np.log1p(z_squared) * _STEPS + 0.5, len(kept) - 1).astype(np.intp)
    return z_squared / 2 - shortfall[place], kept[place]


@cache
def _tabulated() -> tuple[np.ndarray, np.ndarray]:
    z_squared, kept = np.expm1(np.arange(14 * _STEPS) / _STEPS), SIZES / (1 + SIZES)
    evidence, chances = normalised(np.outer(z_squared, kept) / 2 + LOG_SIZE_PRIOR - np.log1p(SIZES) / 2)
    return z_squared / 2 - evidence, chances @ kept


def _family_posterior(
    basis: np.ndarray | None, score: np.ndarray, information: np.ndarray, total: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    if basis is not None:
        mean = information @ basis
        precision = (basis.T * information[:, None, :]) @ basis - mean[:, :, None] * (mean / total)[:, None, :]
        information, axes = np.linalg.eigh(precision)
        directions = basis @ axes
        score = np.einsum("pb,pbd->pd", score, directions)
    evidence, mean = ridge_posterior(score, information, SIZES / total, LOG_SIZE_PRIOR)
    return evidence, mean if basis is None else np.einsum("pd,pbd->pb", mean, directions)


def ridge_posterior(
    score: np.ndarray, information: np.ndarray, variances: np.ndarray, log_prior: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each row of orthogonal coefficients, the log Bayes factor and their mean, over the prior's `variances`."""
    spread = 1 + variances[..., None] * np.maximum(information, 0)[:, None, :]
    means = variances[..., None] / spread * score[:, None, :]
    evidence, chances = normalised((means * score[:, None, :] - np.log(spread)).sum(axis=2) / 2 + log_prior)
    return evidence, np.einsum("ps,psd->pd", chances, means)


def normalised(logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row of log odds, the log of their total, and the probabilities."""
    top = logs.max(axis=1, keepdims=True)
    odds = np.exp(np.maximum(logs - top, -60))
    total = odds.sum(axis=1, keepdims=True)
    return (top + np.log(total))[:, 0], odds / total


def curves_for(bins: Bin, values: np.ndarray, is_category: bool) -> Curves | None:
    """None for a feature that does not vary."""
    codes = bins.of(values)
    counts = np.bincount(codes, minlength=bins.size)
    if np.count_nonzero(counts) < 2:
        return None
    share = counts / len(codes)
    centres = np.bincount(codes, np.nan_to_num(values), bins.size) / np.maximum(counts, 1)
    if is_category or np.count_nonzero(counts[1:]) <= 2:
        groups, families, probes = _unordered(share)
    else:
        groups, families, probes = _ordered(share, centres)
    mass = sum(prior.sum() for prior, _ in groups) + sum(prior for prior, _ in families)
    prior, shapes = (np.concatenate(parts) for parts in zip(*groups, strict=True))
    varies = (prior > 0) & (np.ptp(shapes[:, counts > 0], axis=1) > 1e-9)
    shapes, log_prior = _standardised(shapes[varies], share), np.log(prior[varies] / mass)
    families = [(prior / mass, basis) for prior, basis in families]
    return Curves(bins, codes, centres, _standardised(probes, share), shapes, log_prior, families)


Prior = tuple[list[tuple[np.ndarray, np.ndarray]], list[tuple[float, np.ndarray | None]], np.ndarray]


def _unordered(share: np.ndarray) -> Prior:
    """One level stands out, or all differ."""
    levels = int(np.count_nonzero(share))
    commonest = np.eye(len(share))[np.argsort(-share, kind="stable")]
    return [(0.4 * share, np.eye(len(share)))], [(0.6, None)] if levels > 2 else [], commonest[: min(3, levels - 1)]


def _ordered(share: np.ndarray, centres: np.ndarray) -> Prior:
    """Lines, steps, S-curves and hinges, or any smooth curve. Missing values sit at the mean or at either end."""
    known = share[1:] / share[1:].sum()
    rank = known.cumsum() - known / 2
    value = np.interp(rank, rank[known > 0], centres[1:][known > 0])
    value = (value - value[0]) / np.ptp(value)
    stretched = np.log(rank.clip(1e-3) / (1 - rank).clip(1e-3))  # like a logarithm on skewed features
    knots = np.interp(KNOTS, rank, value)

    def with_missing(shapes: np.ndarray) -> np.ndarray:
        return np.column_stack([shapes @ known, shapes])

    def group(prior: float, *shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        stacked = np.vstack(shapes)
        return np.full(len(stacked), prior / len(stacked)), with_missing(stacked)

    steps, widths = np.triu(np.ones((len(share), len(share))))[2:], np.diff(rank)
    missing = np.eye(len(share))[:1]
    groups = [
        group(0.15, value),
        group(0.12, rank, stretched),
        group(0.1, sigmoid((rank - KNOTS) / 0.04), sigmoid((rank - KNOTS) / 0.1)),
        group(0.1, np.maximum(value - knots, 0), np.minimum(value - knots, 0)),
        (0.25 * widths, steps),
    ]
    if share[0]:
        groups += [(0.12 * widths, steps + missing), (np.array([0.3]), missing)]
    place = (2 * rank + (stretched - stretched[0]) / np.ptp(stretched)) / 3

    def waves(count: int, decay: float) -> np.ndarray:
        order = np.arange(1.0, count + 1)[:, None]
        trend = (value - value @ known) / np.sqrt(np.cov(value, aweights=known, ddof=0))
        basis = with_missing(np.vstack([np.cos(np.pi * order * place) / order**decay, 0.4 * trend]))
        basis = np.vstack([basis, 0.5 * missing]) if share[0] else basis
        basis -= (basis @ share)[:, None]
        variances, axes = np.linalg.eigh((basis * share) @ basis.T)  # the same prior, with orthogonal columns
        return basis.T @ axes / np.sqrt(variances.sum())

    probes = np.vstack([with_missing(rank[None]), missing]) if share[0] > 0.01 else with_missing(rank[None])
    return groups, [(0.15, waves(5, 1.0)), (0.05, waves(14, 1.0))], probes


def _standardised(shapes: np.ndarray, share: np.ndarray) -> np.ndarray:
    centred = shapes - (shapes @ share)[:, None]
    return centred / np.sqrt(centred**2 @ share)[:, None]
