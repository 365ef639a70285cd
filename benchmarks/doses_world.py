"""A simulated notification campaign whose true responses are known.

Users get 0 to 10 notifications a day. Active users get more, and would have spent more time in the app anyway. Each
user's response levels off at a count of their own.
"""

from typing import Any

import numpy as np
import pandas as pd

FEATURES = ["activity", "tenure", "open_rate", "friends", "age", "platform", "n0", "n1", "n2", "n3"]
DOSES = np.arange(11.0)
SHAPES = ("exponential", "plateau", "fatigue")


def sigmoid(z: Any) -> Any:
    return 1 / (1 + np.exp(-z))


def true_effect(users: pd.DataFrame, dose: float | np.ndarray, shape: str = "exponential") -> np.ndarray:
    """Minutes in the app that `dose` notifications add over none."""
    saturation = 1.5 + 7 * sigmoid(0.6 * (5 - users.tenure) + 0.5 * users.activity)
    ceiling = 0.5 + 6 * users.open_rate + 1.0 * (users.platform == "ios")
    share = dose / saturation
    curves = {
        "exponential": lambda: 1 - np.exp(-3 * share),
        "plateau": lambda: 1 - (1 - np.minimum(share, 1)) ** 2,
        "fatigue": lambda: share * np.exp(1 - share),
    }
    return np.asarray(ceiling * curves[shape]())


def true_slope(users: pd.DataFrame, dose: float | np.ndarray, shape: str = "exponential") -> np.ndarray:
    return (true_effect(users, dose + 1e-5, shape) - true_effect(users, dose, shape)) / 1e-5


def campaign(rows: int, seed: int, shape: str = "exponential", confounding: float = 0.8) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    activity = rng.normal(size=rows)
    users = pd.DataFrame(
        {
            "activity": activity,
            "tenure": rng.uniform(0, 10, rows),
            "open_rate": rng.beta(2, 3, rows),
            "friends": rng.poisson(np.exp(2 + 0.5 * activity)).astype(float),
            "age": rng.integers(18, 70, rows).astype(float),
            "platform": rng.choice(["ios", "android", "web"], rows, p=[0.4, 0.4, 0.2]),
            **{f"n{i}": rng.normal(size=rows) for i in range(4)},
        }
    )
    dose = rng.binomial(10, sigmoid(confounding * activity - 0.2 + 1.2 * rng.normal(size=rows)))
    baseline = 10 + 3 * activity + 0.5 * activity**2 + np.sin(users.tenure)
    return users.assign(dose=dose, minutes=baseline + true_effect(users, dose, shape) + rng.normal(size=rows))
