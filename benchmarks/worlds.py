"""Simulated campaigns whose true per-unit effect is known, for judging a learner's accuracy.

    from worlds import WORLDS, draw
    train = draw("sleeping_dogs", seed=0)                 # features, arm, y, true_effect
    test = draw("sleeping_dogs", seed=1, rows=20_000)

`arm` is "control" or "treated". `true_effect` is for scoring only: no learner may see it.
Error is the root mean square of (predicted - true_effect) on the test draw.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

ROLES = ("arm", "y", "true_effect")


@dataclass(frozen=True)
class World:
    rows: int
    baseline: Callable[[pd.DataFrame], object]  # expected outcome under control
    effect: Callable[[pd.DataFrame], object]
    outcome: str = "binary"  # binary, normal, heavy or revenue
    treated_share: Callable[[pd.DataFrame], object] = lambda x: 0.5
    observational: bool = False
    noise_columns: int = 4


def sigmoid(z: Any) -> Any:
    return 1 / (1 + np.exp(-z))


def customers(rng: np.random.Generator, rows: int, noise_columns: int) -> pd.DataFrame:
    """Skewed, correlated, partly missing and partly categorical, as CRM tables are."""
    loyalty = rng.normal(size=rows)
    store_share = 1 / np.arange(1, 41)
    x = pd.DataFrame(
        {
            "recency": np.ceil(rng.exponential(40 * np.exp(-0.5 * loyalty))),
            "orders": rng.poisson(np.exp(1 + 0.6 * loyalty)).astype(float),
            "spend": np.exp(4 + 0.7 * loyalty + 0.7 * rng.normal(size=rows)).round(2),
            "age": np.where(rng.random(rows) < 0.15, np.nan, rng.integers(18, 80, rows)),
            "open_rate": rng.beta(2, 4, rows),
            "tenure": rng.uniform(0, 10, rows),
            "channel": rng.choice(["web", "app", "shop"], rows, p=[0.5, 0.3, 0.2]),
            "store": rng.choice([f"s{i:02}" for i in range(40)], rows, p=store_share / store_share.sum()),
        }
    )
    noise = rng.normal(size=(rows, noise_columns))
    return x.join(pd.DataFrame(noise, columns=[f"n{i}" for i in range(noise_columns)]))


def engagement(x: pd.DataFrame) -> pd.Series:
    return 0.5 * (np.log(x.spend) - 4) + 0.1 * (np.minimum(x.orders, 12) - 3) - 0.3 * (np.log(x.recency) - 3)


def store_taste(x: pd.DataFrame) -> pd.Series:
    return np.sin(2.3 * x.store.str[1:].astype(int))


WORLDS = {
    "rare_conversion": World(
        100_000,
        lambda x: 0.01 + 0.08 * sigmoid(engagement(x) - 1),
        lambda x: 0.06 * (x.recency < 20) * x.open_rate,
        treated_share=lambda x: 0.85,
    ),
    "sleeping_dogs": World(
        100_000,
        lambda x: 0.02 + 0.08 * sigmoid(1.5 * engagement(x)),
        lambda x: 0.04 - 0.06 * sigmoid(1.5 * engagement(x)),
    ),
    "revenue": World(
        60_000,
        lambda x: 1 + 8 * sigmoid(engagement(x)),
        lambda x: 6 * sigmoid(engagement(x)) * (x.channel == "app") - 0.5,
        outcome="revenue",
    ),
    "same_for_all": World(
        50_000,
        lambda x: 0.05 + 0.6 * sigmoid(2 * engagement(x)),
        lambda x: 0.03 + 0 * x.tenure,
    ),
    "wide": World(
        20_000,
        lambda x: 2 * engagement(x) + x.n0 * x.n1,
        lambda x: sigmoid(3 * (x.tenure - 5)) * (1 + (x.open_rate > 0.3)),
        outcome="normal",
        noise_columns=60,
    ),
    "stores": World(
        50_000,
        lambda x: 0.2 + 0.3 * sigmoid(engagement(x)),
        lambda x: 0.03 + 0.05 * store_taste(x) + 0.06 * x.age.isna(),
    ),
    "confounded": World(
        20_000,
        lambda x: 2 * engagement(x) + np.sin(x.tenure),
        lambda x: 0.5 + x.open_rate + 0.05 * x.tenure,
        outcome="normal",
        treated_share=lambda x: 0.05 + 0.9 * sigmoid(1.5 * engagement(x) - 0.5),
        observational=True,
    ),
}

# Harder shapes, which the default learner was developed on beside those above.
FURTHER_WORLDS = {
    "small_intricate": World(
        3_000,
        lambda x: 2 * engagement(x) + np.sin(x.tenure) + x.n0**2,
        lambda x: (
            3 * np.sin(0.6 * x.tenure) * (x.open_rate > 0.25) + 2 * np.abs(x.n1) + 1.5 * (x.channel == "web") * x.n2
        ),
        outcome="normal",
        treated_share=lambda x: 0.1 + 0.8 * sigmoid(engagement(x) + 0.7 * x.n1),
        observational=True,
    ),
    "small_control": World(
        40_000,
        lambda x: 0.1 + 0.3 * sigmoid(engagement(x)),
        lambda x: 0.15 * sigmoid(x.tenure - 6) - 0.08 * (x.orders > 4),
        treated_share=lambda x: 0.95,
    ),
    "pure_interaction": World(
        15_000,
        lambda x: engagement(x) + 0.5 * x.n2,
        lambda x: 0.5 * np.sign(x.n0) * np.sign(x.tenure - 5),
        outcome="normal",
    ),
    "heavy_tails": World(
        20_000,
        lambda x: 3 * engagement(x) + 2 * x.open_rate,
        lambda x: 1.0 * (x.recency > 45) + 0.4 * x.n3,
        outcome="heavy",
    ),
    "crossed_slopes": World(
        25_000,
        lambda x: 0.3 + 0.3 * sigmoid(engagement(x)),
        lambda x: 0.2 * np.tanh(x.n1) * np.tanh(x.n3),
    ),
}

# Run only to report a result. A world that has guided a change to a learner moves to the group above.
RESERVED_WORLDS = {
    "tiny_confounded": World(
        1_000,
        lambda x: np.sin(np.pi * x.open_rate * x.tenure / 4) + 2 * (x.open_rate - 0.5) ** 2 + engagement(x),
        lambda x: 2 * np.maximum(x.n0 + x.n1, 0) + np.log1p(np.exp(x.tenure - 5)) - 2 * (x.channel == "shop"),
        outcome="normal",
        treated_share=lambda x: 0.1 + 0.8 * sigmoid(x.n0 - engagement(x)),
        observational=True,
    ),
    "rugged_confounded": World(
        5_000,
        lambda x: np.exp(0.5 * x.n0) + x.n1 * (x.tenure > 4) + store_taste(x),
        lambda x: 4 * sigmoid(4 * x.n0) * sigmoid(12 * (x.open_rate - 0.3)) + 2 * np.cos(2 * x.n2) * (x.orders > 2),
        outcome="normal",
        treated_share=lambda x: 0.08 + 0.84 * sigmoid(x.n1 * (x.tenure > 4) + 0.8 * x.n0),
        observational=True,
    ),
    "few_treated": World(
        30_000,
        lambda x: 2 * engagement(x) + 0.02 * x.age.fillna(40),
        lambda x: 0.6 * (x.age < 35) + 0.3 * np.tanh(x.n2),
        outcome="normal",
        treated_share=lambda x: 0.05,
    ),
    "big_spenders": World(
        30_000,
        lambda x: 2 + 0.03 * np.minimum(x.spend, 600),
        lambda x: (2 + 0.03 * np.minimum(x.spend, 600)) * 0.7 * (x.tenure < 3),
        outcome="revenue",
    ),
}
ALL_WORLDS = WORLDS | FURTHER_WORLDS | RESERVED_WORLDS


def draw(name: str, seed: int, rows: int | None = None) -> pd.DataFrame:
    world, rng = ALL_WORLDS[name], np.random.default_rng(seed)
    rows = rows or world.rows
    x = customers(rng, rows, world.noise_columns)
    treated = rng.random(rows) < np.asarray(world.treated_share(x))
    effect = np.asarray(world.effect(x), dtype=float)
    mean = np.asarray(world.baseline(x), dtype=float) + treated * effect
    if world.outcome == "binary":
        y = (rng.random(rows) < mean).astype(int)
    elif world.outcome == "normal":
        y = mean + rng.normal(size=rows)
    elif world.outcome == "heavy":
        y = mean + 2 * rng.standard_t(2.2, rows)
    else:  # one unit in ten buys, for a long-tailed amount
        y = (rng.random(rows) < 0.1) * 10 * mean * rng.lognormal(-0.32, 0.8, rows)
    return x.assign(arm=np.where(treated, "treated", "control"), y=y, true_effect=effect)
