"""Fits causalml's and EconML's learners on the simulated worlds. Runs in the peers' environment.

    python learner_peers.py RESULTS.jsonl --peers "econml forest" --worlds wide --draws 0 1

Appends one line of JSON for each fit, and skips the fits that the file already holds.
"""

import argparse
import json
import time
import warnings
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from causalml.inference import meta
from econml import dml, dr
from lightgbm import LGBMClassifier, LGBMRegressor
from worlds import ALL_WORLDS, ROLES, World, draw

Predictor = Callable[[np.ndarray], Any]
GENTLE = {"num_leaves": 8, "learning_rate": 0.05, "min_child_samples": 100}


def regressor(**options: Any) -> LGBMRegressor:
    return LGBMRegressor(verbose=-1, random_state=0, **options)


def classifier(**options: Any) -> Any:
    return LGBMClassifier(verbose=-1, random_state=0, **options)


def encoded(train: pd.DataFrame, test: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The peers take neither categories nor missing values."""
    both = pd.concat([train, test]).drop(columns=list(ROLES))
    both = both.assign(age_missing=both.age.isna(), age=both.age.fillna(train.age.median()))
    matrix = pd.get_dummies(both).to_numpy(float)
    return matrix[: len(train)], matrix[len(train) :]


def causalml_learner(kind: str, x: np.ndarray, treated: np.ndarray, y: np.ndarray, world: World) -> Predictor:
    learner = getattr(meta, f"Base{kind}Regressor")(learner=regressor())
    learner.cv_n_jobs = 1  # by default the R-learner starts processes that fight LightGBM's threads
    if kind in ("S", "T"):
        learner.fit(X=x, treatment=treated, y=y)
        return learner.predict
    # causalml's own propensity model is its slowest step, so it is spared that.
    model = classifier(**GENTLE).fit(x, treated) if world.observational else None

    def propensity(rows: np.ndarray) -> np.ndarray:
        return model.predict_proba(rows)[:, 1] if model else np.full(len(rows), treated.mean())

    learner.fit(X=x, treatment=treated, y=y, p=propensity(x))
    return (lambda rows: learner.predict(rows, p=propensity(rows))) if kind == "X" else learner.predict


def econml_dr(x: np.ndarray, treated: np.ndarray, y: np.ndarray, world: World) -> Predictor:
    models = {"model_propensity": classifier(), "model_regression": regressor(), "model_final": regressor()}
    return dr.DRLearner(**models, random_state=0).fit(y, treated, X=x).effect


def econml_forest(x: np.ndarray, treated: np.ndarray, y: np.ndarray, world: World) -> Predictor:
    forest = dml.CausalForestDML(
        model_y=regressor(**GENTLE),
        model_t=classifier(**GENTLE),
        discrete_treatment=True,
        min_samples_leaf=max(5, len(y) // 500),
        random_state=0,
    )
    return forest.fit(y, treated, X=x).effect


PEERS: dict[str, Callable[..., Predictor]] = {
    **{f"causalml {kind}": partial(causalml_learner, kind) for kind in "STXR"},
    "econml DR": econml_dr,
    "econml forest": econml_forest,
}


def measure(peer: str, world: str, number: int) -> dict[str, Any]:
    train, test = draw(world, 2 * number), draw(world, 2 * number + 1, 20_000)
    x, x_test = encoded(train, test)
    treated, y = (train.arm == "treated").to_numpy(int), train.y.to_numpy(float)
    start = time.perf_counter()
    predict = PEERS[peer](x, treated, y, ALL_WORLDS[world])
    seconds = time.perf_counter() - start
    error = float(np.sqrt(np.mean((np.ravel(predict(x_test)) - test.true_effect.to_numpy()) ** 2)))
    return {"learner": peer, "world": world, "draw": number, "error": error, "seconds": seconds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--peers", nargs="+", default=list(PEERS))
    parser.add_argument("--worlds", nargs="+", default=list(ALL_WORLDS))
    parser.add_argument("--draws", nargs="+", type=int, default=list(range(5)))
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print(", ".join(f"{name} {version(name)}" for name in ("causalml", "econml", "lightgbm")), flush=True)
    options.results.touch()
    done = {(row["learner"], row["world"], row["draw"]) for row in map(json.loads, options.results.open())}
    for job in ((peer, world, n) for n in options.draws for world in options.worlds for peer in options.peers):
        if job not in done:
            line = json.dumps(measure(*job))
            with options.results.open("a") as results:
                print(line, file=results)


if __name__ == "__main__":
    main()
