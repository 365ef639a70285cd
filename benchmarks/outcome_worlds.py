"""Campaigns with further outcomes, whose truth is known."""

from typing import Any

import numpy as np
import pandas as pd

ROLES: dict[str, Any] = {"arm": "arm", "control": "none", "features": ["x", "z"]}


def units(size: int, seed: int) -> tuple[np.random.Generator, np.ndarray, pd.DataFrame]:
    rng = np.random.default_rng(seed)
    is_treated = rng.random(size) < 0.5
    rows = pd.DataFrame({"id": np.arange(size), "x": rng.random(size), "z": rng.random(size)})
    return rng, is_treated, rows.assign(arm=np.where(is_treated, "call", "none"))


def calls(size: int, seed: int = 0) -> pd.DataFrame:
    """A call sells to those with a high x, and drives off those with a high z."""
    rng, is_treated, rows = units(size, seed)
    rows = rows.assign(sells=0.2 * rows.x, drives_off=0.12 * (rows.z > 0.6))
    bought = rng.random(size) < 0.1 + is_treated * rows.sells
    left = rng.random(size) < 0.03 + is_treated * rows.drives_off
    orders = bought * (1 + rng.poisson(0.5, size))
    return rows.assign(bought=bought, left=left, orders=orders, revenue=orders * rng.gamma(4, 5 + is_treated, size))


def deliveries(size: int, seed: int = 0, reach: float = 0.6) -> pd.DataFrame:
    """Those who would buy anyway are the likelier to open. Opening adds 0.1."""
    rng, is_treated, rows = units(size, seed)
    keenness = rng.random(size)
    opens = keenness * rows.x**0.5 > np.quantile(rng.random(10**5) * rng.random(10**5) ** 0.5, 1 - reach)
    opened = is_treated & opens
    return rows.assign(opens=opens, opened=opened, bought=rng.random(size) < 0.3 * keenness + 0.1 * opened)


def churn(size: int, seed: int = 0, horizon: float = 90) -> pd.DataFrame:
    """About half of the windows are open, and mostly those of the units that churn soonest."""
    rng, is_treated, rows = units(size, seed)
    rate = np.exp(2 * rows.x - 1) / 200
    slowed = rate * np.exp(-1.2 * rows.z)
    event, watched = (
        rng.exponential(1 / np.where(is_treated, slowed, rate)),
        rng.exponential(110 * np.exp(1 - 2 * rows.x)),
    )
    return rows.assign(
        seen=event <= watched,
        days=np.minimum(event, watched),
        is_closed=watched >= horizon,
        effect=np.exp(-rate * horizon) - np.exp(-slowed * horizon),
        days_gained=-np.expm1(-slowed * horizon) / slowed + np.expm1(-rate * horizon) / rate,
    )


def thinned(size: int, seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    """All buyers, and a tenth of the others. The effect is 0.04 where x is above 0.6."""
    rng, is_treated, rows = units(size, seed)
    rows["bought"] = rng.random(size) < 0.03 + 0.04 * is_treated * (rows.x > 0.6)
    return rows, rows[rows.bought | (rng.random(size) < 0.1)].assign(weight=lambda t: np.where(t.bought, 1, 10))
