"""Learners that reduce an effect to ordinary regressions."""

from dataclasses import dataclass, replace

import numpy as np

from uplift_engine.learners.functions import difference
from uplift_engine.learners.learner import Fit, Learner
from uplift_engine.learners.nuisance import regress
from uplift_engine.learners.sample import Sample


@dataclass
class TLearner(Learner):
    def learn(self, sample: Sample) -> Fit:
        weight = sample.balanced_weight
        arms = [sample.arm == arm for arm in range(sample.arm_count)]
        outcomes = [regress(sample.take(rows), sample.y[rows], weight[rows], sample.is_binary) for rows in arms]
        return Fit([difference(each, outcomes[0]) for each in outcomes[1:]], outcomes)


@dataclass
class Response(TLearner):
    def learn(self, sample: Sample) -> Fit:
        fit = super().learn(sample)
        return replace(fit, effects=(fit.outcomes or [])[1:])


@dataclass
class TransformedOutcome(Learner):
    def learn(self, sample: Sample) -> Fit:
        effects = []
        for pair in map(sample.contrast, range(1, sample.arm_count)):
            target = pair.transformed_outcome
            target = np.where(pair.arm, pair.y, -pair.y) / pair.probability if target is None else target
            effects.append(regress(pair, target, pair.weight, False))
        return Fit(effects)
