"""The models of an effect that `auto` chooses among. All fit standardised residuals on the R-loss."""

from dataclasses import dataclass, field, replace

import numpy as np

from uplift_engine.learners.boosting import Task, boost_remainder
from uplift_engine.learners.folds import for_each_fold
from uplift_engine.learners.functions import Function, Lookup, average, combine
from uplift_engine.learners.nuisance import CrossFit, by_fold, cross_fit, outlier_share, predict_by_fold
from uplift_engine.learners.sample import Sample
from uplift_engine.learners.sparse.curves import TINY
from uplift_engine.learners.sparse.search import Problem, Search
from uplift_engine.learners.sparse.space import Space

ROUNDS = 6
RIDGE_LOG_ODDS = -5.0  # pays for choosing its penalty, and holds sparse effects to be the commoner


@dataclass(frozen=True)
class Residuals:
    """Robinson's form of one contrast: outcome residual = effect * treatment residual + noise."""

    sample: Sample
    space: Space
    problem: Problem
    scale: float  # of the outcome, by which its residuals were divided
    baseline: CrossFit

    def explained(self, effect: np.ndarray) -> float:
        y, weight = self.problem.y, self.problem.weight
        return float(1 - weight @ (y - self.problem.factor * effect) ** 2 / (weight @ y**2 + TINY))


@dataclass(frozen=True)
class Candidate:
    name: str
    function: Function
    folds: dict[int, Function]  # each fitted without its fold
    fold_values: dict[int, np.ndarray]  # of those functions, at every unit
    values: np.ndarray
    out_of_fold: np.ndarray
    log_evidence: float = -np.inf
    terms: list[str] = field(default_factory=list)


def search_effect(residuals: Residuals, without: int | None = None) -> Search:
    problem = residuals.problem
    weight = problem.weight if without is None else problem.weight * (residuals.sample.fold != without)
    return Search(residuals.space, replace(problem, weight=weight)).grow(ROUNDS).uncap()


def sparse_candidate(residuals: Residuals, whole: Search | None = None) -> Candidate:
    """The fit to all units, averaged with those without each fold, which softens doubtful choices of terms."""
    sample, whole = residuals.sample, whole or search_effect(residuals)
    searches = for_each_fold(sample, lambda fold: search_effect(residuals, fold))
    folds = {fold: search.model.function() for fold, search in searches.items()}
    values = {fold: search.values() for fold, search in searches.items()}
    names = {bins: column.name for bins, column in zip(sample.bins, sample.columns, strict=True)}
    terms = [" * ".join(names.get(each.bin, "(predicted outcome)") for each in path) for path in whole.model.paths()]
    return Candidate(
        "sparse",
        average([whole.model.function(), average(list(folds.values()))]),
        folds,
        values,
        (whole.values() + np.mean(list(values.values()), axis=0)) / 2,
        by_fold(sample, values),
        whole.log_evidence,
        list(dict.fromkeys(terms)),
    )


def two_part_candidate(residuals: Residuals) -> Candidate:
    """For revenue: the effect on buying at all plus the effect on how much, each with about half the noise.

    With any guess of a buyer's amount the parts add up to the outcome, so a poor guess adds no bias.
    """
    sample, problem = residuals.sample, residuals.problem
    bought = 1.0 * (sample.y != 0)
    chance = cross_fit(sample, bought, sample.weight, True, Space.of(sample)).out_of_fold
    buying = (bought - chance) * residuals.baseline.out_of_fold / chance.clip(bought.mean() / 10) / residuals.scale
    parts = [
        sparse_candidate(replace(residuals, problem=part))
        for part in (
            replace(problem, y=buying, outlier_share=0.0),
            replace(problem, y=problem.y - buying, outlier_share=outlier_share(sample.y)),
        )
    ]
    first, second = parts
    return Candidate(
        "two_part",
        combine((1, part.function) for part in parts),
        {fold: combine((1, part.folds[fold]) for part in parts) for fold in sample.folds},
        {fold: first.fold_values[fold] + second.fold_values[fold] for fold in sample.folds},
        first.values + second.values,
        first.out_of_fold + second.out_of_fold,
        first.log_evidence + second.log_evidence,
        [*first.terms, *second.terms],
    )


def ridge_candidate(residuals: Residuals) -> Candidate:
    """For effects spread thinly over many features. The penalty is the one of highest marginal likelihood."""
    sample, space, problem = residuals.sample, residuals.space, residuals.problem
    flat = Search(space, problem)
    design = np.vstack([np.ones(len(sample), np.float32), *space.probe_values])
    grams, scores = {}, {}
    for fold in sample.folds:
        rows = np.flatnonzero(sample.fold == fold)
        part, weighted = design[:, rows].astype(np.float64), (flat.precision * problem.factor)[rows]
        grams[fold], scores[fold] = (
            (part * (weighted * problem.factor[rows])) @ part.T,
            part @ (weighted * flat.residual[rows]),
        )

    def fitted(left_out: int | None) -> tuple[Function, np.ndarray, float]:
        gram, score = (np.sum([sums[fold] for fold in sums if fold != left_out], axis=0) for sums in (grams, scores))
        total = gram[0, 0] + TINY
        centre = gram[0, 1:] / total
        information, axes = np.linalg.eigh(gram[1:, 1:] - np.outer(centre, gram[0, 1:]))
        along, priors = (score[1:] - centre * score[0]) @ axes, 2.0 ** np.arange(-3, 16)[:, None] / total
        spread = 1 + priors * information.clip(0)
        evidence = (priors / spread * along**2 - np.log(spread)).sum(axis=1) / 2
        best = evidence.argmax()
        slopes = axes @ (priors[best] / spread[best] * along)
        level = flat.model.offset + score[0] / total - centre @ slopes
        lines = [
            (slope, Lookup(feature.bin, probe)) for slope, (feature, probe) in zip(slopes, space.probes, strict=True)
        ]
        return (
            combine(lines, level),
            (np.r_[level, slopes].astype(np.float32) @ design).astype(np.float64),
            evidence[best] + RIDGE_LOG_ODDS,
        )

    (function, values, evidence), fits = fitted(None), {fold: fitted(fold) for fold in sample.folds}
    fold_values = {fold: fit[1] for fold, fit in fits.items()}
    folds = {fold: fit[0] for fold, fit in fits.items()}
    return Candidate("ridge", function, folds, fold_values, values, by_fold(sample, fold_values), evidence)


def boosted_candidate(residuals: Residuals, start: Candidate) -> Candidate | None:
    """Another candidate plus boosted trees on what it leaves, if they find anything."""
    sample, problem = residuals.sample, residuals.problem
    target, weight = problem.y / problem.factor, problem.weight * problem.factor**2
    task = Task(sample.inputs, sample.is_category, sample.x, target, weight, sample.fold, False, sample.seed)
    if not (trees := boost_remainder(task, start.fold_values)):
        return None
    correction = predict_by_fold(sample, trees)
    folds = {fold: combine([(1, start.folds[fold]), (1, each)]) for fold, each in trees.items()}
    function = combine([(1, start.function), (1, average(list(trees.values())))])
    return Candidate(
        "boosted", function, folds, {}, start.values + correction, start.out_of_fold + correction, start.log_evidence
    )
