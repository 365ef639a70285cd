"""How far a unit's true effect may lie from `auto`'s estimate."""

from collections.abc import Sequence

import numpy as np

from uplift_engine.learners.blending import non_negative_weights
from uplift_engine.learners.functions import Constant, Function, Product, Ratio, combine, evaluate
from uplift_engine.learners.residuals import Residuals
from uplift_engine.learners.sample import take_rows
from uplift_engine.learners.stacking import Stack, jackknife_deviations

ROWS = 5_000
# Differences that no fit has found leave no scatter. They are allowed for as this many times the variance of the
# average effect, which is about the most that can stay hidden. Set by simulation.
UNDETECTED_VARIANCE = 8.0


def effect_variance(residuals: Residuals, stack: Stack, chances: Sequence[Function]) -> Function:
    """The scatter of the fits without each fold, the noise of the average effect, and what may remain undetected.

    Five fits give a noisy scatter, and would multiply the model's SQL. So it is regressed on a few things that the
    model computes anyway. `chances` are the probabilities of the control and of the treated arm.
    """
    sample = residuals.sample
    x, weight = take_rows(sample.x, np.arange(min(ROWS, len(sample)))), sample.weight[:ROWS]
    scatter = np.square(jackknife_deviations(stack.values[:, :ROWS])).sum(axis=0)
    predictions = [stack.function, residuals.baseline.function]
    means = np.average(evaluate(predictions, x), axis=0, weights=weight)
    distances = [combine([(1, each)], -mean) for each, mean in zip(predictions, means, strict=True)]
    terms: list[Function] = [Constant(1.0), *(Product([each, each]) for each in distances)]
    if sample.is_observational:
        terms += [Ratio(Constant(1.0), chance) for chance in chances]
    design = evaluate(terms, x).T
    sizes = design @ weight / weight.sum() + 1e-300
    design /= sizes[:, None]
    relative = weight / design.sum(axis=0)  # or the few units with the widest scatter would decide for all
    gram = (design * relative) @ design.T + 1e-6 * weight.sum() * np.eye(len(terms))
    slopes = non_negative_weights(gram, design @ (relative * scatter)) / sizes
    return combine(
        zip(slopes, terms, strict=True), stack.average_variance * (1 + UNDETECTED_VARIANCE * stack.chance_to_vary)
    )
