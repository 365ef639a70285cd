"""The models of an effect that `auto` weighs. All are in units of the standardised residuals."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from uplift_engine.learners.boosting import Task, boost_remainder
from uplift_engine.learners.folds import for_each_fold
from uplift_engine.learners.functions import Clip, Function, Lookup, Product, average, combine, evaluate, logit
from uplift_engine.learners.nuisance import cross_fit, outlier_share
from uplift_engine.learners.residuals import ArmOutcomes, Residuals
from uplift_engine.learners.ridge import fit_ridge
from uplift_engine.learners.sparse.additive import fit_additive
from uplift_engine.learners.sparse.curves import TINY, Curves
from uplift_engine.learners.sparse.search import Problem, Search
from uplift_engine.learners.sparse.space import Space

ROUNDS = 6
# A search counts only the evidence for what it found, so it starts behind the candidates that count all of theirs.
SEARCH_LOG_ODDS = -5.0
RIDGE_LOG_ODDS = -2.0  # effects of a few features are held to be the commoner


@dataclass(frozen=True)
class Candidate:
    name: str
    function: Function
    values: np.ndarray  # at every unit: a row for the function, then one for a fit without each fold
    log_evidence: float = -np.inf  # against one effect for all, where the candidate has a marginal likelihood
    terms: list[str] = field(default_factory=list)
    folds_share_terms: bool = False  # chosen on all units, so that its held-out fit is optimistic


def search_effect(residuals: Residuals, without: int | None = None) -> Search:
    problem = residuals.problem
    weight = problem.weight if without is None else problem.weight * (residuals.sample.fold != without)
    return Search(residuals.space, replace(problem, weight=weight)).grow(ROUNDS).uncap()


def sparse_candidate(residuals: Residuals, whole: Search | None = None) -> Candidate:
    """The fit to all units, averaged with those without each fold, which softens doubtful choices of terms."""
    whole = whole or search_effect(residuals)
    searches = for_each_fold(residuals.sample, lambda fold: search_effect(residuals, fold)).values()
    values = np.array([search.values() for search in (whole, *searches)])
    values[0] = (values[0] + values[1:].mean(axis=0)) / 2
    function = average([whole.model.function(), average([search.model.function() for search in searches])])
    terms = _terms(residuals, whole.model.paths())
    return Candidate("sparse", function, values, whole.log_evidence + SEARCH_LOG_ODDS, terms)


def additive_candidate(residuals: Residuals) -> Candidate:
    """A curve of each feature, and a slope on the predicted outcome."""
    sample, problem, scale = residuals.sample, residuals.problem, residuals.scale
    outcome = replace(problem, y=sample.y / scale, factor=np.ones(len(sample)))
    predicted = combine([(1 / scale, residuals.baseline.function)]), residuals.baseline.out_of_fold / scale
    fit = fit_additive(residuals.plain_space, outcome, problem, sample.shares[1], sample.fold, predicted)
    return Candidate("additive", fit.function, fit.values, fit.log_evidence, _terms(residuals, zip(fit.features)))


def relative_candidate(residuals: Residuals, part: Problem | None = None, score: np.ndarray | None = None) -> Candidate:
    """`additive` on the scale of logits or logarithms, where an effect multiplies the predicted outcome.

    A `part` of the residuals comes with its own `score`, the logarithm of its factor in the predicted outcome.
    """
    sample, problem = residuals.sample, part or residuals.problem
    expected, slope, slope_function = _slope_of_link(residuals)
    score = (logit(expected) if sample.is_binary else np.log(expected)) if score is None else score
    outcome = replace(problem, y=problem.y + slope * score, factor=slope)
    effect = replace(problem, factor=problem.factor * slope)
    fit = fit_additive(residuals.plain_space, outcome, effect, sample.shares[1], sample.fold)
    # Even one relative effect for all makes effects differ, so it has evidence for or against it.
    flat = Search(residuals.space, problem)
    scores = flat.precision * (flat.residual + flat.model.offset * problem.factor)
    relative, absolute = ((scores @ f) ** 2 / (flat.precision @ f**2 + TINY) for f in (effect.factor, problem.factor))
    evidence, terms = fit.log_evidence + (relative - absolute) / 2, _terms(residuals, zip(fit.features))
    return Candidate("relative", Product([slope_function, fit.function]), slope * fit.values, evidence, terms)


def _slope_of_link(residuals: Residuals) -> tuple[np.ndarray, np.ndarray, Function]:
    """The predicted outcome, kept off its limits, and how much it moves with its logit or logarithm."""
    sample, baseline = residuals.sample, residuals.baseline
    mean = float(np.average(sample.y, weights=sample.weight))
    high = 1 - (1 - mean) / 10 if sample.is_binary else max(mean, float(baseline.out_of_fold.max()))
    expected, function = baseline.out_of_fold.clip(mean / 10, high), Clip(baseline.function, mean / 10, high)
    slope, slope_function = expected / residuals.scale, combine([(1 / residuals.scale, function)])
    if sample.is_binary:
        return expected, slope * (1 - expected), Product([slope_function, combine([(-1, function)], 1)])
    return expected, slope, slope_function


def two_part_candidates(residuals: Residuals, is_positive: bool) -> list[Candidate]:
    """For revenue: the effect on buying at all plus the effect on how much, each with about half the noise.

    With any guess of a buyer's amount the parts add up to the outcome, so a poor guess adds no bias.
    """
    sample, problem = residuals.sample, residuals.problem
    bought = 1.0 * (sample.y != 0)
    chance = cross_fit(sample, bought, sample.weight, True, Space.of(sample)).out_of_fold
    floored = chance.clip(bought.mean() / 10)
    from_buying = (bought - chance) * residuals.baseline.out_of_fold / floored / residuals.scale
    buying = replace(problem, y=from_buying, outlier_share=0.0)
    amount = replace(problem, y=problem.y - from_buying, outlier_share=outlier_share(sample.y))
    found = [_added("two_part", [sparse_candidate(replace(residuals, problem=part)) for part in (buying, amount)])]
    if is_positive:
        parts = (buying, np.log(floored)), (amount, np.log(_slope_of_link(residuals)[0] / floored))
        found.append(_added("two_part_relative", [relative_candidate(residuals, *part) for part in parts]))
    return found


def _added(name: str, parts: Sequence[Candidate]) -> Candidate:
    function, values = combine((1, part.function) for part in parts), np.sum([part.values for part in parts], axis=0)
    evidence = sum(part.log_evidence for part in parts)
    return Candidate(name, function, values, evidence, [term for part in parts for term in part.terms])


def ridge_candidate(residuals: Residuals) -> Candidate:
    """For effects spread thinly over many features."""
    space, problem = residuals.space, residuals.problem
    flat = Search(space, problem)
    information = flat.precision * problem.factor**2
    scores = flat.precision * problem.factor * flat.residual + information * flat.model.offset
    fit = fit_ridge(residuals.sample, space.probe_values, information, scores)
    function = fit.functions([Lookup(feature.bin, probe) for feature, probe in space.probes])[0]
    return Candidate("ridge", function, fit.values, fit.log_evidence + RIDGE_LOG_ODDS)


def arms_candidate(residuals: Residuals, arms: ArmOutcomes) -> Candidate:
    """The difference of the arms' own models, which is simple where each arm's outcome is."""
    function = combine([(1 / residuals.scale, arms.treated), (-1 / residuals.scale, arms.control)])
    return Candidate("arms", function, arms.effects / residuals.scale, folds_share_terms=True)


def boosted_candidate(residuals: Residuals, start: Candidate) -> Candidate | None:
    """Another candidate plus boosted trees on what it leaves, if they find anything."""
    sample, problem = residuals.sample, residuals.problem
    target, weight = problem.y / problem.factor, problem.weight * problem.factor**2
    task = Task(sample.inputs, sample.is_category, sample.x, target, weight, sample.fold, False, sample.seed)
    if not (trees := boost_remainder(task, dict(zip(sample.folds, start.values[1:], strict=True)))):
        return None
    corrections = evaluate(list(trees.values()), sample.x).T
    function = combine([(1, start.function), (1, average(list(trees.values())))])
    return Candidate("boosted", function, start.values + np.vstack([corrections.mean(axis=0), corrections]))


def _terms(residuals: Residuals, paths: Iterable[tuple[Curves, ...]]) -> list[str]:
    names = {bins: column.name for bins, column in zip(residuals.sample.bins, residuals.sample.columns, strict=True)}
    return [" * ".join(names.get(each.bin, "(predicted outcome)") for each in path) for path in paths]
