"""A curve of each feature in the effect, learned together with that feature's curve in the outcome.

What changes one arm's outcome also shows in the outcome of both arms together, with noise that is independent of the
effect's. Reading both can double the information about an effect that is too faint for a search to find.
"""

from dataclasses import dataclass

import numpy as np

from uplift_engine.learners.functions import Constant, Function, Lookup, combine
from uplift_engine.learners.sparse.curves import TINY, Curves, normalised, ridge_posterior
from uplift_engine.learners.sparse.search import Problem, Search
from uplift_engine.learners.sparse.space import Space

EXPECTED_FEATURES = 4  # that matter to the outcome or the effect
MAX_FEATURES = 16
# A feature that matters acts on: both arms alike, the treated alone, the control alone, the treated more, the
# control more, the arms in opposite ways, or the outcome and the effect with unrelated curves.
ROLE_PRIOR = np.array([0.45, 0.17, 0.07, 0.04, 0.04, 0.03, 0.2])
# The prior of the effect's slope on the predicted outcome: variances and their log probabilities.
SLOPE_PRIOR = np.array([0, 0.1, 0.5, 2]), np.log([0.7, 0.1, 0.1, 0.1])
STEP_SHARES = (0.5, 1.0)  # one for each sweep; a half step lets correlated features share what they explain


@dataclass(frozen=True)
class AdditiveFit:
    function: Function
    values: np.ndarray  # at every unit: a row for the fit to all units, then one for the fit without each fold
    log_evidence: float  # against one effect for all
    features: list[Curves]  # that more probably change the effect than not


def fit_additive(
    space: Space,
    outcome: Problem,
    effect: Problem,
    treated_share: float,
    fold: np.ndarray,
    predicted: tuple[Function, np.ndarray] | None = None,
) -> AdditiveFit:
    """`predicted` is the predicted outcome with its values, on which the effect may have a slope."""
    function, values = predicted or (Constant(0.0), np.zeros(len(fold)))
    fit = _Backfit(space, outcome, effect, treated_share, fold, values)
    for share in STEP_SHARES:
        fit.sweep(share)
    return fit.finish(function)


class _Backfit:
    """Arrays of sums have an axis for the outcome and the effect, then one for folds or fits, then one for bins."""

    def __init__(
        self, space: Space, outcome: Problem, effect: Problem, treated: float, fold: np.ndarray, predicted: np.ndarray
    ) -> None:
        flat = [Search(space, problem) for problem in (outcome, effect)]
        self.level = flat[1].model.offset
        self.scores = np.array([each.precision * each.problem.factor * each.residual for each in flat])
        self.information = np.array([each.precision * each.problem.factor**2 for each in flat])
        self.fold = (np.cumsum(np.bincount(fold) > 0) - 1)[fold]
        self.used = np.vstack([np.ones(self.fold.max() + 1), 1 - np.eye(self.fold.max() + 1)])  # by fit and fold

        roles = np.array([(1, 0), (treated, 1), (1 - treated, -1), (1, 0.5), (1, -0.5), (0, 1)])
        self.roles = (
            roles / np.sqrt(roles**2 @ [1, treated * (1 - treated)])[:, None]
        )  # a curve's size in the outcome and effect
        chance = min(0.5, EXPECTED_FEATURES / max(1, len(space.features)))
        self.log_prior = np.log(np.r_[1 - chance, chance * ROLE_PRIOR])

        self.features = space.features if len(space.features) <= MAX_FEATURES else self._likeliest(space)
        squares = self.scores**2
        self.fixed_sums = {f: (self._sums(f, self.information), self._sums(f, squares)) for f in self.features}
        self.curves = {feature: np.zeros((2, feature.bin.size)) for feature in self.features}
        self.centre = float(np.average(predicted, weights=self.information[1] + TINY))
        self.predicted, self.slope = predicted - self.centre, 0.0

    def sweep(self, share: float) -> None:
        self._move_slope(share * (self._slopes()[0][0] - self.slope))
        for feature in self.features:
            self._move_curves(feature, share * (self._posterior(feature, 1)[0][:, 0] - self.curves[feature]))

    def finish(self, predicted: Function) -> AdditiveFit:
        """The last sweep, in which each curve is also fitted without each fold while the others are held still."""
        slopes, log_evidence = self._slopes()
        self._move_slope(slopes[0] - self.slope)
        values, lookups, probable = np.outer(slopes, self.predicted), [], []
        for feature in self.features:
            curves, log_odds, chance = self._posterior(feature, len(self.used))
            self._move_curves(feature, curves[:, 0] - self.curves[feature])
            values += feature.at_units(curves[1])
            log_evidence += log_odds
            lookups.append((1.0, Lookup(feature.bin, curves[1, 0])))
            probable += [feature] if chance > 0.5 else []
        # Each term's evidence was taken given the others, so terms that cancel each other would count twice.
        # Evidence seldom passes the gain in held-out log likelihood, which bounds it here.
        held_out = values[1 + self.fold, np.arange(len(self.fold))]
        gain = held_out @ (self.scores[1] + self.information[1] * (values[0] - held_out / 2))
        log_evidence = min(log_evidence, float(gain) + 1)
        function = combine([*lookups, (self.slope, predicted)], self.level - self.slope * self.centre)
        return AdditiveFit(function, values + self.level, log_evidence, probable)

    def _likeliest(self, space: Space) -> list[Curves]:
        pairs = zip(space.features, space.sums_by_bin(np.vstack([self.scores, self.information])), strict=True)
        evidence = [feature.screen(self.roles @ sums[:2], self.roles**2 @ sums[2:]).max() for feature, sums in pairs]
        return [space.features[index] for index in np.argsort(-np.array(evidence), kind="stable")[:MAX_FEATURES]]

    def _sums(self, feature: Curves, values: np.ndarray, fits: int | None = None) -> np.ndarray:
        if fits == 1:
            return np.array([feature.sums(each) for each in values])
        return self.used @ np.array([feature.sums(each, self.fold) for each in values])

    def _posterior(self, feature: Curves, fits: int) -> tuple[np.ndarray, float, float]:
        """Both centred curves; and for all units, the log Bayes factor and the probability of a curve in the effect."""
        information, noise = (sums[:, :fits] for sums in self.fixed_sums[feature])
        shares = information / (information.sum(axis=2, keepdims=True) + TINY)
        score = self._sums(feature, self.scores, fits) + information * self.curves[feature][:, None]
        score -= shares * score.sum(axis=2, keepdims=True)
        pairs = (self.roles, score), (self.roles**2, information), (self.roles**2, noise)
        by_role = [(sizes @ sums.reshape(2, -1)).reshape(-1, feature.bin.size) for sizes, sums in pairs]
        evidence, curves, _ = feature.posterior(*by_role)
        evidence, curves = evidence.reshape(-1, fits), curves.reshape(-1, fits, feature.bin.size)
        # Unrelated curves are the first role's in the outcome and the last role's in the effect.
        total, chances = normalised(
            np.vstack([np.zeros(fits), evidence, evidence[0] + evidence[-1]]).T + self.log_prior
        )
        weights = chances[:, 1:-1].copy()
        weights[:, [0, -1]] += chances[:, -1:]
        mean = np.einsum("ra,fr,rfb->afb", self.roles, weights, curves)
        without_effect = np.logaddexp(self.log_prior[0], np.logaddexp.reduce(self.log_prior[1:]) + evidence[0, 0])
        centred = mean - (shares * mean).sum(axis=2, keepdims=True)
        return centred, float(total[0] - without_effect), float(chances[0, 2:].sum())

    def _slopes(self) -> tuple[np.ndarray, float]:
        """The posterior mean in each fit, and the log Bayes factor for all units."""
        sums = self.scores[1] * self.predicted, self.information[1] * self.predicted**2
        score, information = (self.used @ np.bincount(self.fold, each)[:, None] for each in sums)
        evidence, means = ridge_posterior(score + information * self.slope, information, *SLOPE_PRIOR)
        return means[:, 0], float(evidence[0])

    def _move_slope(self, change: float) -> None:
        self.slope += change
        self.scores[1] -= change * self.information[1] * self.predicted

    def _move_curves(self, feature: Curves, change: np.ndarray) -> None:
        self.curves[feature] += change
        self.scores -= self.information * feature.at_units(change)
