"""Dragonnet (Shi, Blei and Veitch): TARNet with a propensity head and targeted regularisation."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from uplift_engine.learners.functions import Clip, Exp, Function, Ratio, combine
from uplift_engine.learners.learner import require_number
from uplift_engine.learners.neural.layers import Network, Output, forward
from uplift_engine.learners.neural.tarnet import OutcomeLoss, TARNet
from uplift_engine.learners.neural.trainer import Batch, Parameters, squares
from uplift_engine.learners.sample import Sample

MIN_RELATIVE_CHANCE = 0.05  # of an arm's share
NUDGE_STEP = 0.1  # Adam's steps are too coarse for so small a parameter


@dataclass(frozen=True)
class TargetedLoss(OutcomeLoss):
    propensity_weight: float
    targeting_weight: float

    def losses(self, parameters: Parameters, batch: Batch) -> tuple[Any, Any]:
        import jax
        import optax

        representation = forward(parameters["trunk"], batch["x"], False)
        score = self.own_score(parameters, representation, batch)
        logits = forward(parameters["propensity"], representation, True) + jax.numpy.log(batch["share"])
        arm_loss = optax.softmax_cross_entropy(logits, batch["arm"])
        # At the best `nudge`, residuals over the propensity sum to zero in each arm: the doubly robust equation.
        relative_chance = jax.numpy.exp(-arm_loss) / (batch["arm"] * batch["share"]).sum(axis=1)
        nudge = batch["arm"] @ parameters["nudge"] / relative_chance.clip(MIN_RELATIVE_CHANCE)
        missed = batch["y"] - (jax.nn.sigmoid(score) if self.is_binary else score)
        targeted = optax.l2_loss(missed * batch["precision"] - nudge * NUDGE_STEP)
        outcome = self.of_score(score, batch)
        return outcome + self.propensity_weight * arm_loss + self.targeting_weight * targeted, outcome

    def roughness(self, parameters: Parameters) -> Any:
        return super().roughness(parameters) + squares(parameters["propensity"])


@dataclass
class DragonNet(TARNet):
    """The two weights are those of the propensity's loss and of the targeted loss, beside the outcome's."""

    propensity_weight: float = 0.5
    targeting_weight: float = 0.5

    def check(self) -> None:
        super().check()
        require_number("propensity_weight", self.propensity_weight, 0, 100)
        require_number("targeting_weight", self.targeting_weight, 0, 100)

    def objective(self, sample: Sample) -> OutcomeLoss:
        return TargetedLoss(sample.is_binary, self.propensity_weight, self.targeting_weight)

    def further_parameters(self, sample: Sample) -> Parameters:
        arms = sample.arm_count
        return {"propensity": [(np.zeros((self.width, arms)), np.zeros(arms))], "nudge": np.zeros(arms)}

    def outcomes(self, parameters: Parameters, trunk: Network, sample: Sample) -> list[Function]:
        head = Network(trunk, parameters["propensity"], True)
        odds = [Exp(Output(head, arm)) for arm in range(sample.arm_count)]
        total = combine(zip(sample.shares, odds, strict=True))
        nudges = parameters["nudge"] * NUDGE_STEP * (sample.y.std() if sample.is_binary else 1.0)
        outcomes: list[Function] = []
        for outcome, own, nudge in zip(super().outcomes(parameters, trunk, sample), odds, nudges, strict=True):
            inverse = Clip(Ratio(total, own), 0, 1 / MIN_RELATIVE_CHANCE)
            outcomes.append(combine([(1, outcome), (float(nudge), inverse)]))
        return [Clip(each, 0, 1) for each in outcomes] if sample.is_binary else outcomes
