"""Finds the terms that the data support: propose, test each against what is left, refit all, and repeat."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from uplift_engine.learners.functions import blocks, sigmoid
from uplift_engine.learners.links import IDENTITY, Link
from uplift_engine.learners.sparse.curves import TINY, Curves
from uplift_engine.learners.sparse.space import UNITS_AT_ONCE, Space
from uplift_engine.learners.sparse.terms import Place, Term, Terms

MAX_DEPTH = 3
MAX_PARENTS = 6
PROPOSALS_PER_ROUND = 16
MIN_LOG_ODDS = -1.5  # a less probable term is dropped; the others are shrunk by their probability
PARENT_LOG_ODDS = 1.5  # only a term this probable can be built on
GROWTH_VARIANCE = 0.25  # of the prior on how much capping has flattened a fit
MAX_STEP = 2.0  # in logits or logs; where events are rare, a full Newton step overshoots and never returns
MAX_PASSES = 8
PROBES_AT_ONCE = 96  # so that each pair is tried about once


@dataclass(frozen=True)
class Problem:
    """Fit `y`, through the link, by `factor` times a function of the features."""

    y: np.ndarray
    weight: np.ndarray
    factor: np.ndarray
    link: Link = IDENTITY
    outlier_share: float = 0.0  # this share of the residuals is capped, as in Huber's loss
    cluster: np.ndarray | None = None


@dataclass(frozen=True)
class Parent:
    """Where a new term could go: under a term whose curve is first moved by `shift`, or at the top."""

    place: Place | None
    shift: float = 0.0
    log_odds: float = 0.0
    is_new: bool = False


class Search:
    def __init__(self, space: Space, problem: Problem, start: Terms | None = None) -> None:
        self.space, self.problem = space, problem
        mean = (problem.weight * problem.factor) @ problem.y / (problem.weight @ problem.factor**2 + TINY)
        self.model = start or Terms(float(problem.link.score(mean)))
        self.log_evidence = 0.0  # of the terms against none, roughly
        self.took_large_step = False
        self._linearise()

    def grow(self, rounds: int) -> Search:
        for _ in range(rounds if self.space.features else 0):
            if (gain := self._add_terms()) > -np.inf:
                self.refit()
            if gain < 1:
                break
        return self.refit()

    def refit(self) -> Search:
        for _ in range(MAX_PASSES):
            self.took_large_step = False
            self._linearise()
            self._refit_curves(self.model, self.problem.factor)
            self._refit_levels()
            if not self.took_large_step:
                break
        return self

    def uncap(self) -> Search:
        """Capping skewed residuals flattens a curve. One factor, estimated without the cap, restores its size."""
        problem = self.problem
        if not problem.outlier_share or not self.model.terms:
            return self
        self._linearise()
        information = self.precision * problem.factor**2
        mean = information @ self.values() / information.sum()
        shape = problem.factor * (self.values() - mean)
        cut_off = problem.y - problem.factor * self.values() - self.residual
        scores = self.precision * shape * cut_off
        size = self.precision @ shape**2
        growth = 1 + scores.sum() * size / (size**2 + scores @ scores / GROWTH_VARIANCE + TINY)
        for term in self.model.terms:
            term.curve = term.curve * growth
        self.model.offset = mean + growth * (self.model.offset - mean)
        return self

    def uses_baseline(self) -> bool:
        return any(place.term.feature is self.space.baseline for place in self._probable_places())

    def values(self) -> np.ndarray:
        return np.zeros(len(self.problem.y)) + self.model.values()

    def _linearise(self) -> None:
        """Sets residuals and precisions, scaled so that a sum of scores has its information as its variance."""
        problem, link = self.problem, self.problem.link
        mean = link.mean(problem.factor * self.model.values())
        slope = np.maximum(link.slope(mean), 1e-4)
        weight, self.residual = problem.weight * slope ** (2 - link.variance_power), (problem.y - mean) / slope
        if problem.outlier_share:
            size = np.abs(self.residual) * np.sqrt(weight)
            limit = np.quantile(size[:30_000][weight[:30_000] > 0], 1 - problem.outlier_share) + TINY
            self.residual *= limit / np.maximum(size, limit)
        scores = weight * problem.factor * self.residual
        variance = scores @ scores
        if problem.cluster is not None:
            variance = max(variance, np.square(np.bincount(problem.cluster, scores)).sum())
        information = weight @ problem.factor**2 + TINY
        self.precision = weight / max(variance / information, 1e-8)

    def _add_terms(self) -> float:
        """Returns the log odds of the best term added."""
        parents, features = self._parents(), self.space.features
        factors = [self._factor(parent) for parent in parents]
        count, scores = len(parents), self.precision * self.residual
        values = np.empty((2 * count, len(scores)), np.float32)
        for row, factor in enumerate(factors):
            values[row], values[count + row] = scores * factor, self.precision * factor**2
        sums = self.space.sums_by_bin(values)
        odds = np.array([f.screen(s[:count], s[count:]) for f, s in zip(features, sums, strict=True)])
        priors = self._log_priors()[:, None] + [parent.log_odds for parent in parents]
        odds += priors
        for column, parent in enumerate(parents):
            odds[[feature in parent.place.path for feature in features] if parent.place else [], column] = -np.inf
        best, moved = -np.inf, set()
        for cell in np.argsort(-odds, axis=None, kind="stable")[:PROPOSALS_PER_ROUND]:
            row, column = divmod(int(cell), count)
            parent = parents[column]
            if odds[row, column] < MIN_LOG_ODDS or (parent.place and parent.place.term in moved):
                continue
            term = Term(features[row], np.zeros(features[row].bin.size), priors[row, column])
            found, curve, level = self._posterior(term, factors[column])
            if found >= MIN_LOG_ODDS:
                self._attach(parent, term, curve, level, factors[column])
                moved |= {parent.place.term} if parent.place else set()
                best = max(best, found)
                self.log_evidence += max(found, 0)
        return best

    def _log_priors(self) -> np.ndarray:
        """One or two features are expected to matter, and more once some do."""
        features, used = self.space.features, {place.term.feature for place in self._probable_places()}
        favoured = np.array([feature in self.space.favoured or not self.space.favoured for feature in features])
        odds = (1 + len(used) / 2) * (1 / (len(features) + 1) + favoured / (favoured.sum() + 1)) / 2
        odds[[feature is self.space.baseline for feature in features]] = 0.2
        return np.log(np.minimum(odds, 0.5))

    def _probable_places(self) -> list[Place]:
        return [place for place in self.model.walk(self.problem.factor) if place.term.support > PARENT_LOG_ODDS]

    def _parents(self) -> list[Parent]:
        places = [place for place in self._probable_places() if len(place.path) < MAX_DEPTH]
        places.sort(key=lambda place: -place.term.support)
        parents = [Parent(None)]
        for rank, place in enumerate(places[:MAX_PARENTS]):
            # An effect often exists in one group only, so the curve is also tried with either end at zero.
            ends: Sequence[float] | np.ndarray = (
                []
                if place.term.times.terms or rank > 1
                else np.quantile(place.term.curve_values()[:2000], [0.05, 0.95])
            )
            parents += [Parent(place, -shift, -np.log((1 + len(ends)) * (1 + rank))) for shift in [0.0, *ends]]
        if baseline := self.space.baseline:
            parents.append(self._new_parent(baseline, baseline.centres, -1.0))
        if len(self.space.features) > 1:
            parents.append(self._new_parent(*self._best_pair(), -np.log(len(self.space.probes))))
        return parents

    def _new_parent(self, feature: Curves, curve: np.ndarray, log_odds: float) -> Parent:
        term = Term(feature, curve.copy(), float(-np.log(len(self.space.features))), Terms(0.0))
        return Parent(Place(self.model, term, self.problem.factor, (feature,)), log_odds=log_odds, is_new=True)

    def _best_pair(self) -> tuple[Curves, np.ndarray]:
        """One of the two features whose product best explains the residuals, though neither may matter alone."""
        probes, scores = self.space.probes, (self.precision * self.problem.factor * self.residual).astype(np.float32)
        products = np.zeros((len(probes), len(probes)), np.float32)
        for units in blocks(len(scores), UNITS_AT_ONCE):
            values = self.space.probe_values(units)
            for some in blocks(len(probes), PROBES_AT_ONCE):
                products[some, some.start :] += (values[some] * scores[units]) @ values[some.start :].T
        owner = np.array([id(feature) for feature, _ in probes])
        products[owner[:, None] == owner] = 0
        return probes[int(np.triu(np.abs(products)).max(axis=1).argmax())]

    def _factor(self, parent: Parent) -> np.ndarray:
        if parent.place is None:
            return self.problem.factor
        return parent.place.factor * (parent.place.term.curve_values() + parent.shift)

    def _attach(self, parent: Parent, term: Term, curve: np.ndarray, level: float, factor: np.ndarray) -> None:
        holder = self.model
        if place := parent.place:
            if parent.is_new:
                place.holder.terms.append(place.term)
            place.term.curve = place.term.curve + parent.shift
            place.holder.offset -= parent.shift * place.term.times.offset
            holder = place.term.times
        term.curve = curve
        holder.terms.append(term)
        holder.offset += level
        self._update_residual(factor * term.feature.at_units(curve + level))

    def _update_residual(self, change: np.ndarray) -> None:
        """Follows a change of the model's scores. After a large one, a curved link's tangent no longer holds."""
        self.residual -= change
        if self.problem.link is not IDENTITY and np.abs(change).max() > MAX_STEP / 2:
            self.took_large_step = True
            self._linearise()

    def _step_share(self, change: np.ndarray | float, factor: np.ndarray | float = 1.0) -> float:
        if self.problem.link is IDENTITY:
            return 1.0
        return MAX_STEP / max(MAX_STEP, np.abs(change).max() * np.abs(factor).max())

    def _posterior(self, term: Term, factor: np.ndarray) -> tuple[float, np.ndarray, float]:
        """The term's log odds, centred curve and level, with every other term held still."""
        weighted = self.precision * factor
        scores = weighted * self.residual
        score, information, noise = map(term.feature.sums, (scores, weighted * factor, scores * scores))
        evidence, curve, level = term.feature.posterior(score + information * term.curve, information, noise)
        log_odds = term.support = evidence[0] + term.log_odds
        target = curve[0] * (1 if term.times.terms else sigmoid(log_odds))
        share = self._step_share(target + level[0] - term.curve, factor)
        return log_odds, target if share == 1 else term.curve + share * (target - term.curve), share * level[0]

    def _refit_curves(self, holder: Terms, factor: np.ndarray) -> None:
        for term in list(holder.terms):
            if term.times.terms:
                self._refit_curves(term.times, factor * term.curve_values())
            if term.times.terms:
                own = factor * term.times.values()
                _, curve, level = self._posterior(term, own)
                change, term.curve = curve + level - term.curve, curve + level
                self._update_residual(own * term.feature.at_units(change))
                continue
            term.curve, term.times.offset = term.curve * term.times.offset, 1.0
            log_odds, curve, level = self._posterior(term, factor)
            if log_odds < MIN_LOG_ODDS:
                holder.terms.remove(term)
                curve = np.zeros_like(curve)
            change, term.curve = curve + level - term.curve, curve
            holder.offset += level
            self._update_residual(factor * term.feature.at_units(change))

    def _refit_levels(self) -> None:
        """Levels of products are nearly collinear, so one at a time they would converge slowly."""
        factor = self.problem.factor
        places = [place for place in self.model.walk(factor) if place.term.times.terms]
        if places:
            before, curves = factor * self.model.values(), [place.term.curve_values() for place in places]
            design = np.array(
                [
                    factor,
                    *(place.factor * curve for place, curve in zip(places, curves, strict=True)),
                    *(place.factor * place.term.times.values() for place in places),
                ]
            )
            gram, free = (design * self.precision) @ design.T, np.zeros(1 + len(places))
            # A curve's level is expected to be about as large as its spread.
            penalty = np.r_[free, [0.5 / (curve.var() + TINY) for curve in curves]]
            pull = penalty * np.r_[free, [curve.mean() for curve in curves]]
            ridge = np.diag(penalty + 1e-6 * gram.diagonal() + TINY)
            steps = np.linalg.solve(gram + ridge, design @ (self.precision * self.residual) - pull)
            steps *= self._step_share(steps @ design)
            self.model.offset += steps[0]
            for place, inner, level in zip(places, *np.split(steps[1:], 2), strict=True):
                place.term.times.offset += inner
                place.term.curve = place.term.curve + level
            self._update_residual(factor * self.model.values() - before)
        step = (self.precision * factor) @ self.residual / (self.precision @ factor**2 + TINY)
        step *= self._step_share(step, factor)
        self.model.offset += step
        self._update_residual(step * factor)
