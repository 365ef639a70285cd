"""Cross-fitted models of the outcome and of who is treated, for every learner that needs them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from uplift_engine.learners.boosting import Task, boost_remainder
from uplift_engine.learners.calibration import platt_scaling
from uplift_engine.learners.folds import for_each_fold
from uplift_engine.learners.functions import (
    Clip,
    Constant,
    Function,
    Logit,
    Lookup,
    Product,
    Ratio,
    Sigmoid,
    Sum,
    average,
    combine,
    logit,
    sigmoid,
)
from uplift_engine.learners.links import IDENTITY, LOG, LOGIT
from uplift_engine.learners.sample import Sample, take_rows
from uplift_engine.learners.sparse.search import Problem, Search
from uplift_engine.learners.sparse.space import Space

MIN_PROPENSITY = 0.01
ROUNDS = 3
MANY_RESPONSES = 5_000  # among so many independent ones, no unit's own outcome moves a sparse fit
# With less of the outcome explained, what trees could add would barely lower the noise.
EXPLAINED_FOR_TREES = 0.1


@dataclass(frozen=True)
class CrossFit:
    function: Function  # for new units
    out_of_fold: np.ndarray  # for the sample's units
    curves: Sequence[Lookup] = ()  # that the model is made of
    folds: Mapping[int, Function] = field(default_factory=dict)  # each fitted without its fold


def cross_fit(
    sample: Sample,
    y: np.ndarray,
    weight: np.ndarray,
    is_binary: bool,
    space: Space,
    refits: bool = True,
    rounds: int = ROUNDS,
    may_boost: bool = True,
) -> CrossFit:
    """A sparse model of `y`, with boosted trees for what it misses. Terms are chosen once and refitted by fold.

    Without `refits`, the curves in `out_of_fold` have seen every fold.
    """
    if np.ptp(y) == 0:
        return CrossFit(Constant(float(y[0])), y, folds=dict.fromkeys(sample.folds, Constant(float(y[0]))))
    link = LOGIT if is_binary else LOG if y.min() >= 0 and y.std() > y.mean() else IDENTITY
    centre = float(np.average(y, weights=weight)) if link is IDENTITY else 0.0
    scale = 1.0 if is_binary else float(y.std() if link is IDENTITY else y.mean())
    outliers = 0.0 if is_binary else outlier_share(y) / 2
    problem = Problem((y - centre) / scale, weight, np.ones(len(y)), link, outliers, sample.cluster)
    whole = Search(space, problem).grow(rounds)

    def without(fold: int | None) -> tuple[Function, np.ndarray]:
        search = whole
        if fold is not None:
            search = Search(space, replace(problem, weight=weight * (sample.fold != fold)), whole.model.copy()).refit()
        return search.model.function(), search.values()

    fits = for_each_fold(sample, without) if refits else dict.fromkeys(sample.folds, without(None))
    scores = {fold: values for fold, (_, values) in fits.items()}
    functions = [whole.model.function(), *(function for function, _ in fits.values())]
    out_of_fold = sample.held_out(list(scores.values()))
    missed = problem.y - link.mean(out_of_fold)
    if link is LOG:  # capping outliers lowered the level, and trees go on from the expected outcome
        level = np.average(problem.y, weights=weight) / np.average(link.mean(out_of_fold), weights=weight)
        scores = {fold: level * link.mean(values) for fold, values in scores.items()}
        functions = [combine([(level, link.function(each))]) for each in functions]
        out_of_fold = sample.held_out(list(scores.values()))
    is_worth_trees = sample.is_observational or missed.var() < (1 - EXPLAINED_FOR_TREES) * problem.y.var()
    if may_boost and sample.columns and is_worth_trees:
        task = Task(sample.inputs, sample.is_category, sample.x, problem.y, weight, sample.fold, is_binary, sample.seed)
        if trees := boost_remainder(task, scores):
            pairs = zip(functions, [average(list(trees.values())), *trees.values()], strict=True)
            functions = [combine([(1, function), (1, correction)]) for function, correction in pairs]
            out_of_fold += predict_by_fold(sample, trees)
    if is_binary:
        functions, out_of_fold = [Sigmoid(each) for each in functions], sigmoid(out_of_fold)
    else:
        centre += np.average(y - centre - scale * out_of_fold, weights=weight)
        functions, out_of_fold = [combine([(scale, each)], centre) for each in functions], centre + scale * out_of_fold
    curves = [Lookup(place.term.feature.bin, place.term.curve) for place in whole.model.walk(problem.factor)]
    return CrossFit(functions[0], out_of_fold, curves, dict(zip(sample.folds, functions[1:], strict=True)))


def outlier_share(y: np.ndarray) -> float:
    """The share of residuals to cap while shapes are learned. Where few units buy, most purchases stay whole."""
    return min(0.02, 0.04 * float(np.mean(y != 0)))


def predict_by_fold(sample: Sample, functions: Mapping[int, Function]) -> np.ndarray:
    values = np.empty(len(sample))
    for fold, function in functions.items():
        rows = np.flatnonzero(sample.fold == fold)
        values[rows] = function(take_rows(sample.x, rows))
    return values


def fit_baseline(sample: Sample, space: Space | None = None, may_boost: bool = True) -> CrossFit:
    """The expected outcome, whichever arm a unit falls in."""
    responses = int(min(np.count_nonzero(sample.y), np.count_nonzero(sample.y != 1)))
    refits = sample.is_observational or sample.cluster is not None or responses < MANY_RESPONSES
    weight, space = sample.balanced_weight, space or Space.of(sample)
    return cross_fit(sample, sample.y, weight, sample.is_binary, space, refits, may_boost=may_boost)


def with_propensities(sample: Sample) -> Sample:
    """The sample with cross-fitted, calibrated probabilities of each arm, and their model."""
    space, floor = Space.of(sample), min(MIN_PROPENSITY, sample.shares.min() / 5)
    fits = []
    for arm in range(sample.arm_count == 2, sample.arm_count):
        received = 1.0 * (sample.arm == arm)
        fit = calibrated(cross_fit(sample, received, sample.weight, True, space), received, sample.weight)
        fits.append(CrossFit(Clip(fit.function, floor, 1 - floor), fit.out_of_fold.clip(floor, 1 - floor)))
    if sample.arm_count == 2:
        fits.insert(0, CrossFit(combine([(-1, fits[0].function)], 1), 1 - fits[0].out_of_fold))
    total, chances = combine((1, fit.function) for fit in fits), np.column_stack([fit.out_of_fold for fit in fits])
    model = [Ratio(fit.function, total) for fit in fits]
    return replace(sample, propensity=chances / chances.sum(axis=1, keepdims=True), propensity_model=model)


def calibrated(
    fit: CrossFit, y: np.ndarray, weight: np.ndarray, others: Mapping[Function, np.ndarray] | None = None
) -> CrossFit:
    """`others` are inputs along which the probabilities must be right too, such as the arm."""
    inputs, values = list(others or {}), list((others or {}).values())
    line = platt_scaling(fit.out_of_fold, y, weight, values)
    out_of_fold = sigmoid(line[0] + line[1:] @ [logit(fit.out_of_fold), *values])
    score = fit.function.source if isinstance(fit.function, Sigmoid) else Logit(fit.function)
    # Not `combine`, which would absorb a constant that stands in for the arm.
    return CrossFit(Sigmoid(Sum([score, *inputs], line[1:].tolist(), float(line[0]))), out_of_fold)


def outcomes_around(baseline: Function, effects: Sequence[Function], sample: Sample) -> list[Function]:
    """Each arm's expected outcome, such that they differ by the effects and average to the baseline."""
    chances = sample.chances
    control = combine([(1, baseline), *((-1, Product(pair)) for pair in zip(chances[1:], effects, strict=True))])
    outcomes = [control, *(combine([(1, control), (1, effect)]) for effect in effects)]
    return [Clip(each, 0, 1) for each in outcomes] if sample.is_binary else outcomes
