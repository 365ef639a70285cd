"""The engine's forests beside EconML's and causalml's: 200,000 rows, 100 trees, leaves of 200.

    python benchmarks/learner_forests.py [causal_forest] [uplift_forest] [--rows N]

The peers run this same file in the interpreter that PEERS_PYTHON names.
"""

import argparse
import json
import subprocess
import time
from collections.abc import Callable
from importlib.metadata import version

import numpy as np
from racing import PEERS_PYTHON, record

TREES, LEAF, DEPTH = 100, 200, 8
Predictor = Callable[[np.ndarray], list[np.ndarray]]  # effects, then any ends of intervals


def campaign(rows: int, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """12 numeric features, 85% treated, about 5% converting."""
    rng = np.random.default_rng(seed)
    x, treated = rng.normal(size=(rows, 12)), rng.random(rows) < 0.85
    effect = 0.03 * (x[:, 2] > 0) + 0.015 * np.tanh(x[:, 3])
    y = rng.random(rows) < 0.02 + 0.04 / (1 + np.exp(-x[:, 0] - x[:, 1])) + treated * effect
    return x, treated.astype(int), y.astype(int), effect


def own(name: str, x: np.ndarray, treated: np.ndarray, y: np.ndarray) -> Predictor:
    import uplift_engine

    def named(rows: np.ndarray) -> dict[str, np.ndarray]:
        return {f"x{index}": column for index, column in enumerate(rows.T)}

    learner = {"name": name, "trees": TREES, "min_leaf": LEAF} | (
        {"max_depth": DEPTH} if name == "uplift_forest" else {}
    )
    data = named(x) | {"arm": treated, "y": y}
    model = uplift_engine.fit(data, features=list(named(x)), arm="arm", control=0, outcome="y", learner=learner)
    return lambda rows: [
        column.to_numpy()
        for method in ([model.predict, model.predict_interval] if model.variances else [model.predict])
        for column in method(named(rows)).columns
    ]


def peer(name: str, x: np.ndarray, treated: np.ndarray, y: np.ndarray) -> Predictor:
    shared = {"n_estimators": TREES, "min_samples_leaf": LEAF, "random_state": 0, "n_jobs": -1}
    if name == "causal_forest":
        from econml.grf import CausalForest

        forest = CausalForest(**shared).fit(x, treated, y)
        return lambda rows: [np.ravel(values) for values in forest.predict(rows, interval=True, alpha=0.05)]
    from causalml.inference.tree import UpliftRandomForestClassifier

    forest = UpliftRandomForestClassifier(control_name="0", max_depth=DEPTH, **shared)
    forest.fit(x, treatment=treated.astype(str), y=y)
    return lambda rows: [np.ravel(forest.predict(rows))]


def measure(label: str, fit: Callable[..., Predictor], name: str, rows: int) -> dict[str, float]:
    fit(name, *campaign(2_000, 2)[:3])  # imports and compilation are not timed
    train, (x, *_, truth) = campaign(rows, 0)[:3], campaign(10_000, 1)
    start = time.perf_counter()
    predict = fit(name, *train)
    seconds = time.perf_counter() - start
    effect, *ends = predict(x)
    error = float(np.sqrt(np.mean((effect - truth) ** 2)))
    line = f"{name}, {label}: {seconds:.2f} s, error {error:.5f}"
    if ends:
        line += (
            f", coverage {np.mean((ends[0] <= truth) & (truth <= ends[1])):.3f}, width {np.mean(ends[1] - ends[0]):.4f}"
        )
    print(line, flush=True)
    return {"seconds": seconds, "error": error}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("forests", nargs="*", default=["causal_forest", "uplift_forest"])
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--against", help=argparse.SUPPRESS)
    options = parser.parse_args()
    for name in options.forests:
        if options.against:
            library = "econml" if name == "causal_forest" else "causalml"
            rival = measure(f"{library} {version(library)}", peer, name, options.rows)
            measures = {key: (figure, rival[key]) for key, figure in json.loads(options.against).items()}
            record(f"`{name}`, {options.rows:,} rows", f"{library} forest", **measures)
        else:
            figures = json.dumps(measure("uplift-engine", own, name, options.rows))
            subprocess.run([PEERS_PYTHON, __file__, name, f"--rows={options.rows}", "--against", figures], check=True)


if __name__ == "__main__":
    main()
