"""How often the interval of a confounded average effect covers it: `python benchmarks/observational_coverage.py`."""

import numpy as np
import pandas as pd
import pyarrow as pa

from uplift_engine import evaluate
from uplift_engine.declaration.plan import Plan
from uplift_engine.steps.nuisance import cross_fitted


def confounded(seed: int, units: int = 4000) -> pd.DataFrame:
    """Active units are both treated more and buy more, and they also respond more."""
    rng = np.random.default_rng(seed)
    activity, tenure, hidden = rng.normal(size=(3, units))
    chance = 0.1 + 0.8 / (1 + np.exp(0.5 - 1.5 * activity - 0.5 * tenure))
    is_treated = rng.random(units) < chance
    effect, noise = 1 + 0.8 * activity, rng.normal(size=units)
    return pd.DataFrame(
        {
            "id": range(units),
            "activity": activity,
            "tenure": tenure,
            "arm": np.where(is_treated, "on", "off"),
            "effect": effect,
            "y": 2 * activity + np.sin(2 * tenure) + is_treated * effect + noise,
            "oracle_score": effect + noise / np.where(is_treated, chance, chance - 1),
            "last_year": activity + rng.normal(size=units),
            "unexplained": hidden + 0.5 * is_treated,
            "giveaway": is_treated + 0.01 * hidden,
        }
    )


def estimates(runs: int) -> pd.DataFrame:
    """Each draw's average effect, beside that of an oracle who knows the propensities and the expected outcomes."""
    declared = {
        "assignments": {"model": "units", "unit": "unit_id", "arm": "arm", "control": "off"},
        "outcome": {"column": "y"},
        "features": [{"static": True, "columns": ["activity", "tenure"]}],
    }
    plan = Plan(name="confounded", declared=declared, **declared)
    roles = {"arm": "arm", "control": "off", "outcome": "y", "probability": "probability"}
    found = []
    for seed in range(runs):
        units = confounded(seed, 2000).assign(unit_id=range(2000), round="", cluster_id=None, fold=np.arange(2000) % 5)
        table = pa.table(units.rename(columns={"y": "outcome"}))
        rows = pd.concat(map(pd.DataFrame, cross_fitted(plan, table, [0, 1, 2, 3, 4])(table)))
        units["probability"] = rows[rows.is_received].set_index("unit_id").propensity
        units = units.join(rows.pivot(index="unit_id", columns="arm", values="prediction"))
        result = evaluate(units, **roles, predictions={"off": "off", "on": "on"}, observational=True)
        [row] = result.average_effects().to_pylist()
        found.append(row | {"oracle": units.oracle_score.mean(), "oracle_se": units.oracle_score.sem()})
    return pd.DataFrame(found)


if __name__ == "__main__":
    draws = estimates(200)
    print(f"Of {len(draws)} intervals, {((draws.effect_low < 1) & (draws.effect_high > 1)).mean():.1%} cover")
    print(f"The oracle's: {((draws.oracle - 1).abs() < 1.96 * draws.oracle_se).mean():.1%}")
