"""Small simulated campaigns whose true effects are known."""

import numpy as np
import pandas as pd

import uplift_engine

FEATURES = ["age", "spend", "plan", "noise"]
AWKWARD = 'it\'s {0} {{ "é" }}'


def customers(rows, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "age": np.where(rng.random(rows) < 0.1, np.nan, rng.integers(18, 80, rows)),
            "spend": rng.uniform(0, 1, rows),
            "plan": rng.choice(np.array(["free", "pro", AWKWARD, None]), rows, p=[0.4, 0.35, 0.15, 0.1]),
            "noise": rng.normal(size=rows),
            "fold": rng.integers(0, 5, rows),
        }
    )


def campaign(rows=4000, seed=0, shares=(0.4, 0.3, 0.3), is_binary=True, size=0.3):
    """The e-mail works on the pro plan, and a call, where there is one, on big spenders."""
    rng, data = np.random.default_rng(seed + 1000), customers(rows, seed)
    data["arm"] = rng.choice(["control", "email", "call"][: len(shares)], rows, p=shares)
    data["true_email"], data["true_call"] = size * (data.plan == "pro"), size * (data.spend > 0.5)
    data["true_control"] = 0.1 + 0.4 * data.spend
    mean = data.true_control + (data.arm == "email") * data.true_email + (data.arm == "call") * data.true_call
    data["y"] = rng.random(rows) < mean if is_binary else mean + rng.normal(0, 0.4, rows)
    return data


def fit(data, learner="auto", **options):
    roles = {"features": FEATURES, "arm": "arm", "control": "control", "outcome": "y"}
    return uplift_engine.fit(data, learner=learner, **roles | options)


def error(model, data, arm="email"):
    return float(np.sqrt(np.mean((model.predict(data)[arm].to_numpy() - data[f"true_{arm}"]) ** 2)))
