"""Dose learners against EconML on the simulated notification campaign.

    python benchmarks/doses_accuracy.py [--rows N] [--seeds N] [--shapes ...] [--contestants ...]

Each contestant runs in a process of its own; the peers in the interpreter that PEERS_PYTHON names.
`slope` is the root mean squared error of the marginal effect over new users and the doses 0 to 10, and `step` that of
the effect of one more notification. `gain` is the share of the oracle's gain over the best single dose that the chosen
doses earn. `seconds` is for fitting and predicting in a new process, compiling included; `imports` come on top.
"""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd
from doses_world import DOSES, FEATURES, SHAPES, campaign, true_effect, true_slope
from racing import PEERS_PYTHON, record

PEERS = ("LinearDML", "CausalForestDML", "CausalForestDML cubic")
OURS = ("auto", "dose_network", "dose_polynomial")
COST = 0.2  # of one notification, in minutes
NEW_USERS = 5_000

Responses = tuple[np.ndarray, np.ndarray]  # effects and marginal effects, each by user and dose
Contestant = Callable[[pd.DataFrame, pd.DataFrame], Responses]


def peer(name: str) -> tuple[Contestant, str]:
    import econml
    from econml.dml import CausalForestDML, LinearDML
    from lightgbm import LGBMRegressor
    from sklearn.multioutput import MultiOutputRegressor
    from sklearn.preprocessing import PolynomialFeatures

    def run(train: pd.DataFrame, new: pd.DataFrame) -> Responses:
        x, new_x = (pd.get_dummies(each[FEATURES], drop_first=True, dtype=float).to_numpy() for each in (train, new))
        trees = LGBMRegressor(verbose=-1)
        settings = {"model_y": trees, "model_t": trees, "random_state": 0}
        if name != "CausalForestDML":
            cubic = PolynomialFeatures(3, include_bias=False)
            settings |= {"model_t": MultiOutputRegressor(trees), "treatment_featurizer": cubic}
        forest = {"min_samples_leaf": len(x) // 500}
        model = LinearDML(**settings) if name == "LinearDML" else CausalForestDML(**settings, **forest)
        model.fit(train.minutes.to_numpy(), train[["dose"]].to_numpy(float), X=x)
        terms = model.const_marginal_effect(new_x).reshape(len(new), -1)
        powers = np.arange(1, terms.shape[1] + 1)[:, None]
        return terms @ DOSES**powers, terms @ (powers * DOSES ** (powers - 1))

    return run, f"econml {econml.__version__}"


def ours(name: str) -> tuple[Contestant, str]:
    on_first_use = ["lightgbm", "scipy.interpolate", "sklearn.linear_model"]
    for library in on_first_use + (["jax", "optax"] if name == "dose_network" else []):
        import_module(library)

    import uplift_engine
    from uplift_engine import fit

    def run(train: pd.DataFrame, new: pd.DataFrame) -> Responses:
        model = fit(train, features=FEATURES, dose="dose", outcome="minutes", learner=name, observational=True)
        effects, slopes = model.predict(new, DOSES), model.predict_marginal(new, DOSES)
        return effects.to_pandas().to_numpy(), slopes.to_pandas().to_numpy()

    return run, f"uplift-engine {uplift_engine.__version__}"


def measure(name: str, rows: int, seed: int, shape: str) -> dict[str, Any]:
    started = time.perf_counter()
    run, version = (peer if name in PEERS else ours)(name)
    imports = time.perf_counter() - started
    train, new = campaign(rows, 2 * seed, shape), campaign(NEW_USERS, 2 * seed + 1, shape)
    started = time.perf_counter()
    effects, slopes = run(train, new)
    seconds = time.perf_counter() - started
    truth, true_slopes = (np.column_stack([of(new, dose, shape) for dose in DOSES]) for of in (true_effect, true_slope))
    profit = truth - COST * DOSES
    chosen, single = profit[np.arange(len(new)), (effects - COST * DOSES).argmax(axis=1)], profit.mean(axis=0).max()
    return {
        "shape": shape,
        "contestant": name,
        "version": version,
        "slope": np.sqrt(np.mean((slopes - true_slopes) ** 2)),
        "step": np.sqrt(np.mean(np.diff(effects - truth) ** 2)),
        "gain": (chosen.mean() - single) / (profit.max(axis=1).mean() - single),
        "seconds": seconds,
        "imports": imports,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--rows", type=int, default=20_000)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--shapes", nargs="+", default=SHAPES)
    parser.add_argument("--contestants", nargs="+", default=[*PEERS, *OURS])
    parser.add_argument("--one", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.one:
        print(json.dumps(measure(*json.loads(given.one))))
        sys.exit()
    results = []
    for shape in given.shapes:
        for seed in range(given.seeds):
            for name in given.contestants:
                python = PEERS_PYTHON if name in PEERS else sys.executable
                command = [python, __file__, "--one", json.dumps([name, given.rows, seed, shape])]
                results.append(json.loads(subprocess.check_output(command).splitlines()[-1]))
    table = pd.DataFrame(results)
    print(table.groupby(["shape", "contestant", "version"], sort=False).mean().round(3).to_string())
    means = table.groupby("contestant")[["seconds", "slope"]].mean().rename(columns={"slope": "error"})
    for name in means.index.intersection(PEERS) if "auto" in means.index else ():
        measures = {key: (means[key]["auto"], means[key][name]) for key in means}
        record(f"Doses, `auto`, {given.rows:,} units", f"EconML {name}", **measures)
