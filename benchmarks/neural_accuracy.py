"""TARNet and Dragonnet against a constant and the peers' T-learner: errors of units' effects, averaged over draws.

    python benchmarks/neural_accuracy.py [DRAWS] [WORLD ...]

The peer runs in the interpreter that PEERS_PYTHON names. The constant is the true average effect, the best there is.
"""

import sys
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from learner_accuracy import peer_results
from racing import record
from worlds import ROLES, draw

from uplift_engine import fit
from uplift_engine.learners.neural.dragonnet import DragonNet
from uplift_engine.learners.neural.tarnet import TARNet


def ours(world: str, number: int) -> Iterator[dict[str, Any]]:
    train, test = draw(world, 2 * number), draw(world, 2 * number + 1, 20_000)
    yield {"world": world, "learner": "constant", "error": test.true_effect.std(ddof=0)}
    features = [name for name in train if name not in ROLES]
    for name, learner in {"tarnet": TARNet(), "dragonnet": DragonNet()}.items():
        started = time.perf_counter()
        model = fit(train, features=features, arm="arm", control="control", outcome="y", learner=learner)
        seconds, missed = time.perf_counter() - started, model.predict(test)["treated"].to_numpy() - test.true_effect
        yield {"world": world, "learner": name, "error": np.sqrt(np.mean(missed**2)), "seconds": seconds}


if __name__ == "__main__":
    draws, worlds = range(int(sys.argv[1]) if sys.argv[1:] else 5), sys.argv[2:] or ["confounded", "wide"]
    own = pd.DataFrame(row for world in worlds for number in draws for row in ours(world, number))
    rows = pd.concat([peer_results(["causalml T"], worlds, draws), own])
    figures = {"error": ("error", "mean"), "worst": ("error", "max"), "seconds": ("seconds", "median")}
    print(rows.groupby(["world", "learner"]).agg(**figures).round(3).to_string())
    means = rows.groupby("learner")[["seconds", "error"]].mean()
    for name in ("tarnet", "dragonnet"):
        measures = {key: (means[key][name], means[key]["causalml T"]) for key in means}
        record(f"`{name}`, mean of {len(worlds)} worlds", "causalml T", **measures)
