"""A model of the outcome in each arm, for effects that are strong or confounded."""

import numpy as np

from uplift_engine.learners.blending import convex_weights
from uplift_engine.learners.functions import Clip, Filled, Function, Lookup, Rows, blend, combine
from uplift_engine.learners.links import IDENTITY, LOG, LOGIT, Link
from uplift_engine.learners.nuisance import CrossFit, cross_fit, predict_by_fold
from uplift_engine.learners.ridge import fit_ridge
from uplift_engine.learners.sample import Sample
from uplift_engine.learners.sparse.space import Space

ROUNDS = 8
ROWS_FOR_LINEAR = 20_000  # with more, curves learn a line about as well
NEWTON_STEPS = 4
LEAST_SHARE = 0.02  # a model with less of the blend is not worth its SQL
REACH = 0.5  # how far a prediction may lie beyond the outcomes seen, as a share of their range


def fit_arm_outcomes(pair: Sample, may_boost: bool) -> list[CrossFit]:
    """The control's model, then the treated arm's. `out_of_fold` is for an arm's own units."""
    larger = int(pair.arm.mean() > 0.5)
    first = _fit_arm(pair, larger, may_boost)
    second = _fit_arm(pair, 1 - larger, may_boost, first)
    return [second, first] if larger else [first, second]


def _fit_arm(pair: Sample, arm: int, may_boost: bool, other: CrossFit | None = None) -> CrossFit:
    """Sparse curves and linear models, blended by their held-out errors."""
    own, weight = pair.take(pair.arm == arm), pair.balanced_weight[pair.arm == arm]
    space = Space.of(own)
    fits = [sparse := cross_fit(own, own.y, weight, own.is_binary, space, rounds=ROUNDS, may_boost=may_boost)]
    if space.features and np.ptp(own.y) > 0 and len(own) <= ROWS_FOR_LINEAR:
        columns = _linear_columns(own, space)
        links = [LOGIT] if own.is_binary else [IDENTITY, LOG] if np.mean(own.y < 0) < 0.25 else [IDENTITY]
        fits += [_linear(own, weight, columns, link, sparse.out_of_fold) for link in links]
    if other:
        fits.append(_departure(own, weight, space, may_boost, other))
    shares = convex_weights(own.y - np.array([fit.out_of_fold for fit in fits]), weight)
    shares = np.where(shares < LEAST_SHARE, 0, shares) / shares[shares >= LEAST_SHARE].sum()
    low, high = _limits(own)

    def blended(functions: list[Function]) -> Function:
        return Clip(blend(shares, functions), low, high)

    return CrossFit(
        blended([fit.function for fit in fits]),
        (shares @ [fit.out_of_fold for fit in fits]).clip(low, high),
        sparse.curves,
        {fold: blended([fit.folds[fold] for fit in fits]) for fold in own.folds},
    )


def _departure(own: Sample, weight: np.ndarray, space: Space, may_boost: bool, other: CrossFit) -> CrossFit:
    """The other arm's model plus a difference. So what only that arm has seen is not taken for an effect."""
    starts = {fold: other.folds.get(fold, other.function) for fold in own.folds}
    start = predict_by_fold(own, starts)
    gap = cross_fit(own, own.y - start, weight, False, space, rounds=ROUNDS, may_boost=may_boost)
    folds = {fold: combine([(1, starts[fold]), (1, gap.folds[fold])]) for fold in own.folds}
    return CrossFit(combine([(1, other.function), (1, gap.function)]), start + gap.out_of_fold, folds=folds)


def _limits(own: Sample) -> tuple[float, float]:
    if own.is_binary:
        return 0.0, 1.0
    low, high, reach = float(own.y.min()), float(own.y.max()), REACH * float(np.ptp(own.y))
    return max(0.0, low - reach) if low >= 0 else low - reach, high + reach


def _linear_columns(own: Sample, space: Space) -> list[Function]:
    """Numbers as they are, within the range seen, and indicators of missing values and of the commonest levels."""
    columns: list[Function] = []
    sources = dict(zip(own.bins, zip(own.is_category, own.x.T, strict=True), strict=True))
    for feature in space.features:
        is_category, values = sources[feature.bin]
        known, probes = values[~np.isnan(values)], feature.probes
        if not is_category and len(np.unique(known)) > 2:
            number = Clip(Filled(feature.bin.source, float(known.mean())), float(known.min()), float(known.max()))
            columns.append(combine([(1 / known.std(), number)], -known.mean() / known.std()))
            probes = probes[1:]
        columns += [Lookup(feature.bin, probe) for probe in probes]
    return columns


def _linear(own: Sample, weight: np.ndarray, columns: list[Function], link: Link, start: np.ndarray) -> CrossFit:
    """Newton's method from the predictions `start`. The noise is measured out of fold."""
    design, scale = Rows(own.x).matrix(columns).T, 1.0 if own.is_binary else float(np.abs(own.y).mean())
    y, out_of_fold = own.y / scale, start / scale
    score = link.score(out_of_fold.clip(0.05) if link is LOG else out_of_fold)
    for _ in range(2 if link is IDENTITY else NEWTON_STEPS):
        mean = link.mean(score)
        slope = np.maximum(link.slope(mean), 1e-4) * np.ones(len(y))
        variance = slope if own.is_binary else np.average((y - out_of_fold) ** 2, weights=weight) + 1e-9
        precision = weight * weight.sum() / (weight @ weight) / variance
        scores = precision * slope * (y - mean + slope * score)
        fit = fit_ridge(own, lambda rows: design[:, rows], precision * slope**2, scores)
        score = fit.values[0] if link is IDENTITY else score + (fit.values[0] - score).clip(-2, 2)
        out_of_fold = link.mean(own.held_out(fit.values[1:]))
    whole, *folds = (combine([(scale, link.function(each))]) for each in fit.functions(columns))
    return CrossFit(whole, scale * out_of_fold, folds=dict(zip(own.folds, folds, strict=True)))
