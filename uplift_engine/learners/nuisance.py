"""Models of the outcome and of who is treated."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from uplift_engine.learners.boosting import Boosting, Task
from uplift_engine.learners.functions import Clip, Function, Ratio, combine, evaluate
from uplift_engine.learners.sample import Sample


@dataclass(frozen=True)
class Fitted:
    function: Function


def regress(sample: Sample, y: np.ndarray, weight: np.ndarray, is_binary: bool) -> Function:
    held_out = sample.fold == sample.folds[0]
    return Boosting().fit(
        Task(sample.inputs, sample.is_category, sample.x, y, weight, held_out, is_binary, sample.seed)
    )


def fit_baseline(sample: Sample) -> Fitted:
    return Fitted(regress(sample, sample.y, sample.balanced_weight, sample.is_binary))


def with_propensities(sample: Sample) -> tuple[Sample, list[Function]]:
    arms = [regress(sample, 1.0 * (sample.arm == arm), sample.weight, True) for arm in range(sample.arm_count)]
    clipped = [Clip(each, 0.01, 1) for each in arms]
    total = combine((1, each) for each in clipped)
    functions: list[Function] = [Ratio(each, total) for each in clipped]
    return replace(sample, propensity=evaluate(functions, sample.x)), functions


def outcomes_around(baseline: Function, effects: Sequence[Function], sample: Sample) -> list[Function]:
    control = combine([(1, baseline), *zip(-sample.shares[1:], effects, strict=True)])
    outcomes = [control, *(combine([(1, control), (1, effect)]) for effect in effects)]
    return [Clip(each, 0, 1) for each in outcomes] if sample.is_binary else outcomes
