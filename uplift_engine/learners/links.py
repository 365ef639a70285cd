"""How a model's score becomes an expected outcome."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from uplift_engine.learners.functions import Exp, Function, Sigmoid, logit, sigmoid


@dataclass(frozen=True)
class Link:
    score: Callable[[np.ndarray], np.ndarray]
    mean: Callable[[np.ndarray], np.ndarray]
    function: Callable[[Function], Function]
    slope: Callable[[np.ndarray], np.ndarray | float]  # of the mean in the score, given the mean
    variance_power: float  # the outcome's variance goes with this power of the slope


IDENTITY = Link(lambda mean: mean, lambda score: score, lambda score: score, lambda mean: 1.0, 0)
LOGIT = Link(logit, sigmoid, Sigmoid, lambda mean: mean * (1 - mean), 1)
LOG = Link(lambda mean: np.log(mean + 1e-9), lambda score: np.exp(score.clip(-40, 40)), Exp, lambda mean: mean, 1.5)
