import numpy as np
import pandas as pd

from tests.evaluation.reference import Reference
from uplift_engine import evaluate

CART = [(375, 750), (500, 650), (750, 775), (1000, 900)]
# Control, treated, effect, low, high, p
CART_NUMBERS = {
    (4, 1): (375, 750, 0.030, 0.024874, 0.035126, 2.6e-30),
    (4, 2): (500, 650, 0.012, 0.006809, 0.017191, 5.9e-06),
    (4, 3): (750, 775, 0.002, -0.003933, 0.007933, 0.508836),
    (4, 4): (1000, 900, -0.008, -0.014569, -0.001431, 0.017003),
    (2, 1): (875, 1400, 0.021, 0.017351, 0.024649, 1.9e-29),
    (2, 2): (1750, 1675, -0.003, -0.007428, 0.001428, 0.184237),
    "all": (2625, 3075, 0.009, 0.006127, 0.011873, 8.4e-10),
}


def cart_reminder():
    """A published worked example: 12,500 units per arm in each quartile of the score."""
    return pd.concat(
        pd.DataFrame({"s": 4.0 - quartile, "arm": arm, "y": (np.arange(12_500) < events).astype(int)})
        for quartile, counts in enumerate(CART)
        for arm, events in enumerate(counts)
    ).reset_index(drop=True)


def assert_cart_numbers(row, key):
    control, treated, effect, low, high, p = CART_NUMBERS[key]
    found = [
        row.mean_control * row.n_control,
        row.mean_treated * row.n_treated,
        row.effect,
        row.effect_low,
        row.effect_high,
    ]
    np.testing.assert_allclose(found, [control, treated, effect, low, high], atol=5e-7, rtol=0)
    np.testing.assert_allclose(row.p_value, p, rtol=0.03 if p < 1e-3 else 5e-5)


def campaign(n=3000, seed=0, share=0.5):
    """A yes-or-no outcome whose effect rises with `s`."""
    rng = np.random.default_rng(seed)
    s, arm = rng.random(n), (rng.random(n) < share).astype(int)
    return pd.DataFrame({"s": s, "arm": arm, "y": (rng.random(n) < 0.2 + 0.3 * s * arm).astype(int)})


def rich_campaign(n=3000, seed=0):
    """Revenue in three arms whose probabilities vary, with clusters, a rival score and predicted outcomes."""
    rng = np.random.default_rng(seed)
    x, s, shop = rng.normal(size=n), rng.random(n), rng.integers(150, size=n)
    chances = np.where(x[:, None] > 0, [0.2, 0.5, 0.3], [0.6, 0.2, 0.2])
    arm = (rng.random(n)[:, None] > chances.cumsum(axis=1)).sum(axis=1)
    y = 10 + 3 * x + arm * 2 * s + rng.normal(size=150)[shop] + rng.normal(size=n)
    columns = {"s": s, "arm": arm, "y": y, "x": x, "shop": shop, "p": chances[np.arange(n), arm]}
    columns |= {"rival": s + rng.normal(size=n), "region": np.where(s > 0.6, "north", np.where(x > 0, "east", "west"))}
    return pd.DataFrame(columns | {f"m{a}": 9 + 2.5 * x + a * s for a in range(3)})


def judged(data, score="s", **options):
    return evaluate(data, score, **{"arm": "arm", "control": 0, "outcome": "y"} | options)


def reference(data, score="s", arm=1, weighted=False, predicted=False):
    def column(name):
        return data[name].to_numpy(float)

    return Reference(
        column(score),
        column("arm") == arm,
        column("arm") == 0,
        column("y"),
        column("p") if weighted else 1.0,
        *((column("m0"), column(f"m{arm}")) if predicted else ()),
    )


def rows(table, *index, **where):
    frame = table.to_pandas()
    for name, value in where.items():
        frame = frame[frame[name] == value]
    return frame.set_index(list(index)) if index else frame.reset_index(drop=True)
