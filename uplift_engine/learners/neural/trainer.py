"""The one trainer: a network for each fold, which learns from the other folds and stops early on its own."""

from collections.abc import Callable, Hashable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from threading import Lock
from typing import Any, Protocol

import numpy as np

from uplift_engine.errors import UpliftError
from uplift_engine.learners.forking import require_own_jax
from uplift_engine.learners.learner import require_count, require_number
from uplift_engine.learners.sample import Sample

Parameters = dict[str, Any]  # "trunk" holds the layers that read the features
Batch = Mapping[str, Any]

STEPS_A_ROUND = 40  # between two looks at the held-out loss
BATCHES_AN_EPOCH = 80
MIN_GAIN = 0.2  # of one row's loss, over all held-out rows
MAX_VALIDATION_ROWS = 20_000
AVERAGING = 0.96  # what is validated and kept is a running average of the weights, which is far less noisy
INPUT_PENALTY = 0.15  # over the root of the rows, as is the noise in a gradient
WEIGHT_PENALTY = 0.005


class Objective(Hashable, Protocol):
    """Hashable, since compiled steps are kept for each objective."""

    def losses(self, parameters: Parameters, batch: Batch) -> tuple[Any, Any]:
        """For each row, the loss to descend and the loss to stop on."""

    def roughness(self, parameters: Parameters) -> Any:
        """The sum of squares to penalise, beside the trunk's."""


@dataclass
class NetworkOptions:
    """`input_penalty` scales a group lasso that switches irrelevant features off. `patience` counts rounds."""

    width: int = 32
    depth: int = 2
    learning_rate: float = 0.01
    input_penalty: float = 1.0
    max_steps: int = 4_000
    patience: int = 5
    max_rows: int = 400_000

    def check(self) -> None:
        require_count("width", self.width, 2, 1_024)
        require_count("depth", self.depth, 1, 8)
        require_count("max_steps", self.max_steps, STEPS_A_ROUND, 10**6)
        require_count("patience", self.patience, 1, 1_000)
        require_number("learning_rate", self.learning_rate, 1e-6, 1)
        require_number("input_penalty", self.input_penalty, 0, 1_000)


def is_installed() -> bool:
    return bool(find_spec("jax") and find_spec("optax"))


def train_by_fold(
    objective: Objective,
    start: Callable[[np.random.Generator], Parameters],
    columns: Batch,
    sample: Sample,
    options: NetworkOptions,
) -> dict[int, Parameters]:
    """`columns` has a row for each unit of the sample, and `weight` among its keys."""
    if not is_installed():
        raise UpliftError("Neural learners need JAX and Optax. Run: pip install 'uplift-engine[neural]'")
    require_own_jax()
    import jax

    run_round, compiling = _compiled_round(objective), Lock()
    data = {name: np.ascontiguousarray(values, np.float32) for name, values in columns.items()}
    batch_rows = int(np.clip(2 ** round(np.log2(len(sample) / BATCHES_AN_EPOCH)), 32, 1_024))
    validation_rows = min(MAX_VALIDATION_ROWS, int(np.bincount(sample.fold).max()))
    rates = np.array([options.learning_rate, INPUT_PENALTY * options.input_penalty, WEIGHT_PENALTY], np.float32)
    rates[1:] /= np.sqrt(len(sample))

    def train(fold: int) -> Parameters:
        rng = np.random.default_rng([sample.seed % 2**32, fold])
        own, others = np.flatnonzero(sample.fold == fold), np.flatnonzero(sample.fold != fold)
        # Folds are padded to one size, so that they share the compiled round.
        validation = {name: values[np.resize(own, validation_rows)] for name, values in data.items()}
        validation["weight"][len(own) :] = 0
        layout = jax.tree.map(np.float32, start(rng))
        best = np.concatenate(jax.tree.leaves(layout), axis=None)
        state, validation = jax.device_put(((best, best, _adam().init(best)), validation))
        lowest, waited, queue = np.inf, 0, others[:0]
        for done in range(options.max_steps // STEPS_A_ROUND):
            while len(queue) < STEPS_A_ROUND * batch_rows:
                queue = np.concatenate([queue, rng.permutation(others)])
            rows, queue = np.split(queue, [STEPS_A_ROUND * batch_rows])
            batches = {name: values.take(rows.reshape(STEPS_A_ROUND, -1), axis=0) for name, values in data.items()}
            with nullcontext() if done else compiling:  # or every thread would compile the round for itself
                state, loss = run_round(state, layout, batches, validation, rates)
            waited = 0 if float(loss) < lowest * (1 - MIN_GAIN / validation_rows) else waited + 1
            if float(loss) < lowest:
                best, lowest = state[1], float(loss)
            if waited >= options.patience:
                break
        if not np.isfinite(lowest):
            raise UpliftError("The network's loss is not finite. Lower its `learning_rate`.")
        leaves, tree = jax.tree.flatten(layout)
        parts = np.split(np.asarray(best), np.cumsum([leaf.size for leaf in leaves[:-1]]))
        return tree.unflatten(part.reshape(leaf.shape) for part, leaf in zip(parts, leaves, strict=True))

    with ThreadPoolExecutor() as pool:
        return dict(zip(sample.folds, pool.map(train, sample.folds), strict=True))


def squares(layers: Any) -> Any:
    return sum((matrix * matrix).sum() for matrix, _ in layers)


def _adam() -> Any:
    import optax

    return optax.chain(optax.clip_by_global_norm(5.0), optax.scale_by_adam())


@cache
def _compiled_round(objective: Objective) -> Callable[..., Any]:
    import jax
    import optax
    from jax.flatten_util import ravel_pytree

    def run_round(state: Any, layout: Parameters, batches: Batch, validation: Batch, rates: Any) -> tuple[Any, Any]:
        learning_rate, input_penalty, weight_penalty = rates
        unravel = ravel_pytree(layout)[1]  # as one vector, the weights and their updates compile much faster

        def penalised(vector: Any, batch: Batch) -> Any:
            parameters = unravel(vector)
            (first, _), *deeper = parameters["trunk"]
            return (
                (batch["weight"] * objective.losses(parameters, batch)[0]).mean()
                + input_penalty * (((first * first).sum(axis=1) + 1e-6) ** 0.5).sum()
                + weight_penalty * (squares(deeper) + objective.roughness(parameters))
            )

        def step(state: Any, batch: Batch) -> tuple[Any, None]:
            parameters, averaged, moments = state
            steps, moments = _adam().update(jax.grad(penalised)(parameters, batch), moments)
            parameters -= learning_rate * steps
            return (parameters, optax.incremental_update(parameters, averaged, 1 - AVERAGING), moments), None

        state = jax.lax.scan(step, state, batches)[0]
        return state, validation["weight"] @ objective.losses(unravel(state[1]), validation)[1] / validation[
            "weight"
        ].sum()

    return jax.jit(run_round)
