"""TARNet (Shalit, Johansson and Sontag): one representation of the features, and a head for each arm's outcome."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from uplift_engine.learners.functions import Function, Rows, Sigmoid, average, combine, logit
from uplift_engine.learners.learner import Fit, Learner
from uplift_engine.learners.neural.inputs import network_inputs
from uplift_engine.learners.neural.layers import Network, Output, Weights, forward, initial_weights
from uplift_engine.learners.neural.trainer import Batch, NetworkOptions, Parameters, squares, train_by_fold
from uplift_engine.learners.sample import Sample

HEAD_WIDTH = 16
# Heads are a shared head plus each arm's departure from it. Effects are fainter than outcomes, so departures cost more.
DEPARTURE_PENALTY = 10.0


@dataclass(frozen=True)
class OutcomeLoss:
    is_binary: bool

    def losses(self, parameters: Parameters, batch: Batch) -> tuple[Any, Any]:
        loss = self.of_score(self.own_score(parameters, forward(parameters["trunk"], batch["x"], False), batch), batch)
        return loss, loss

    def roughness(self, parameters: Parameters) -> Any:
        return squares(parameters["head"]) + DEPARTURE_PENALTY * squares(parameters["departures"])

    def own_score(self, parameters: Parameters, representation: Any, batch: Batch) -> Any:
        return (forward(_heads(parameters), representation, True)[:, :, 0].T * batch["arm"]).sum(axis=1)

    def of_score(self, score: Any, batch: Batch) -> Any:
        import optax

        if self.is_binary:  # over the outcome's spread, which keeps the penalties in step with rare conversions
            return optax.sigmoid_binary_cross_entropy(score, batch["y"]) * batch["precision"]
        return optax.l2_loss(score, batch["y"])


@dataclass
class TARNet(NetworkOptions, Learner):
    def learn(self, sample: Sample) -> Fit:
        inputs, weight = network_inputs(sample), sample.balanced_weight
        mean, spread = float(np.average(sample.y, weights=weight)), float(sample.y.std())
        centre, scale = (0.0, 1.0) if sample.is_binary else (mean, spread)
        columns = {
            "x": Rows(sample.x)[inputs],
            "y": (sample.y - centre) / scale,
            "arm": np.eye(sample.arm_count, dtype=np.float32)[sample.arm],
            "share": np.tile(sample.shares, (len(sample), 1)),
            "weight": weight / weight.mean(),
            "precision": np.full(len(sample), scale / spread),
        }

        def start(rng: np.random.Generator) -> Parameters:
            head = initial_weights(rng, self.width, HEAD_WIDTH, 1, last_scale=0.3)
            head[-1][1][:] = logit(np.array(mean)) if sample.is_binary else 0.0
            departures = [
                (np.zeros((sample.arm_count, *matrix.shape)), np.zeros((sample.arm_count, 1, len(bias))))
                for matrix, bias in head
            ]
            trunk = initial_weights(rng, len(inputs.inputs), *[self.width] * self.depth)
            return {"trunk": trunk, "head": head, "departures": departures} | self.further_parameters(sample)

        by_fold = {
            fold: self.outcomes(parameters, Network(inputs, parameters["trunk"], False), sample)
            for fold, parameters in train_by_fold(self.objective(sample), start, columns, sample, self).items()
        }
        by_fold = {fold: [combine([(scale, each)], centre) for each in arms] for fold, arms in by_fold.items()}
        outcomes = [average(members) for members in zip(*by_fold.values(), strict=True)]
        fold_effects = {fold: Fit.of_outcomes(arms).effects for fold, arms in by_fold.items()}
        return Fit.of_outcomes(outcomes, fold_effects=fold_effects)

    def objective(self, sample: Sample) -> OutcomeLoss:
        return OutcomeLoss(sample.is_binary)

    def further_parameters(self, sample: Sample) -> Parameters:
        return {}

    def outcomes(self, parameters: Parameters, trunk: Network, sample: Sample) -> list[Function]:
        """Each arm's outcome, standardised unless it is binary."""
        heads = _heads(parameters)
        scores: list[Function] = [
            Output(Network(trunk, [(matrix[arm], bias[arm]) for matrix, bias in heads], True), 0)
            for arm in range(sample.arm_count)
        ]
        return [Sigmoid(score) for score in scores] if sample.is_binary else scores


def _heads(parameters: Parameters) -> Weights:
    """Layers whose first axis is the arm."""
    pairs = zip(parameters["head"], parameters["departures"], strict=True)
    return [(shared[0] + own[0], shared[1] + own[1]) for shared, own in pairs]
