"""How often the 95% intervals hold the truth, and the tests reject a true null, over simulated experiments.

    python benchmarks/evaluation_coverage.py [EXPERIMENTS] [DESIGN ...]

Many experiments go through the warehouse's queries at once. Each has three scores: `good` and `rival` follow the effect
with less and more noise, and `risk` follows only the outcome without treatment, so along it the effect is constant.
"""

import sys
from dataclasses import dataclass, replace

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.special import ndtr, softmax

from uplift_engine.api.evaluation_stages import CLUSTERED, Stages

SCORES = ("good", "rival", "risk")
PERCENTS = (1, 2, 5, 10, 20, 50, 80, 100)
AREAS = ("autoc", "rate_qini", "auuc")
LEVELS = 120  # of each score, finer towards the top
ROWS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Design:
    units: int
    treated: float
    rate: float
    is_revenue: bool = False
    cluster_size: int = 1
    size_spread: float = 0.0  # the standard deviation of the logarithms of the clusters' sizes


DESIGNS = {
    "balanced": Design(3_000, 0.5, 0.15),
    "95/5": Design(20_000, 0.95, 0.07),
    "revenue": Design(5_000, 0.7, 0.1, is_revenue=True),
    "clustered": Design(3_000, 0.5, 0.15, cluster_size=20),
    "unequal": Design(8_000, 0.5, 0.15, cluster_size=40, size_spread=2.0),
}


def draw(design: Design, units: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    cluster = np.arange(units) // design.cluster_size
    if design.size_spread:
        count = design.units // design.cluster_size
        shares = softmax(rng.normal(0, design.size_spread, (units // design.units, count)), axis=1)
        cluster = np.repeat(np.arange(shares.size), 1 + rng.multinomial(design.units - count, shares).ravel())

    def trait() -> np.ndarray:
        shared = rng.normal(size=cluster[-1] + 1)[cluster]
        return shared if design.cluster_size == 1 else (shared + rng.normal(size=units)) / np.sqrt(2)

    taste, risk = trait(), trait()
    side = (rng.random(cluster[-1] + 1) < design.treated)[cluster]
    effect = design.rate * (ndtr(taste) - 0.2)
    outcome = (rng.random(units) < design.rate * (0.25 + 1.5 * ndtr(risk)) + effect * side).astype(float)
    if design.is_revenue:
        outcome *= rng.lognormal(-0.5, 1, units)
    raw = (taste * 0.8 + rng.normal(size=units) * 0.6, taste * 0.6 + rng.normal(size=units) * 0.8, risk)
    scores = {name: -np.floor(np.sqrt(ndtr(-value)) * LEVELS) for name, value in zip(SCORES, raw, strict=True)}
    return scores | {"side": side.astype("int8"), "outcome": outcome, "cluster": cluster, "effect": effect}


def truth(design: Design) -> pd.Series:
    """By score, quantity and percent, from the true effects of a large population."""
    population = draw(replace(design, size_spread=0.0), 3_000_000, np.random.default_rng(0))
    values: dict[tuple[int, str, int], float] = {}
    for number, name in enumerate(SCORES):
        effect = population["effect"][np.argsort(-population[name], kind="stable")]
        share = np.arange(1, len(effect) + 1) / len(effect)
        lift = np.cumsum(effect) / len(effect) / share if name != "risk" else np.full(len(effect), effect.mean())
        toc = lift - lift[-1]
        values |= {(number, area, 100): np.mean(toc if area == "autoc" else toc * share) for area in AREAS}
        for percent in PERCENTS:
            k = len(effect) * percent // 100 - 1
            values |= {(number, "effect", percent): lift[k], (number, "toc", percent): toc[k]}
            values[number, "fixed", percent] = lift[k] * share[k]
    values |= {(0, f"paired {area}", 100): values[0, area, 100] - values[1, area, 100] for area in AREAS}
    return pd.Series(values, name="truth").rename_axis(["score", "quantity", "percent"])


def simulate(design: Design, experiments: int, rng: np.random.Generator) -> pd.DataFrame:
    columns = draw(design, design.units * experiments, rng)
    data = pa.table(columns | {"experiment": np.repeat(np.arange(experiments, dtype="int32"), design.units)})
    units = [
        f"""select experiment * 3 + {number} as ranking, side, {name} as score, outcome, cluster,
            1e0 as sampling_weight,
            null::double as probability, null::double as outcome_control, null::double as outcome_treated from data"""
        for number, name in enumerate(SCORES)
    ]
    given = {
        "units": " union all ".join(units),
        "rankings": f"""select range::int ranking, 0e0 origin, false is_observational, 0e0 instability
            from range({experiments * 3})""",
        "ranges": f'select 0 as "first", unnest({list(PERCENTS)}) as "last", false as by_arm',
        "pairs": f"select range::int * 3 as ranking, ranking + 1 as rival from range({experiments})",
    }
    variants = {"blocks": "plain_score_blocks", "losses": "plain_squared_errors"}
    stages = Stages(duckdb.connect(), data, given, variants | (CLUSTERED if design.cluster_size > 1 else {}))
    selects = [f"select ranking, metric as quantity, 100 as percent, low, high, p_value from ({stages['metrics']})"]
    selects += [
        f"select ranking, '{name}', \"last\", {name}_low, {name}_high, null from ({stages['effects']})"
        for name in ("effect", "toc", "fixed")
    ]
    stages.tables["units"] = " union all ".join(units[:2])
    selects.append(
        f"select ranking, 'paired ' || metric, 100, low, high, null from ({stages['paired_differences']}) "
        "where ranking < rival"
    )
    events = f"""select ranking, "last" as percent,
        least(n_treated * mean_treated, n_control * mean_control) as events from ({stages["effects"]})"""
    results = (
        f"select ranking % 3 as score, * from ({' union all '.join(selects)}) join ({events}) using (ranking, percent)"
    )
    return stages.read(results).to_pandas()


def study(design: Design, experiments: int) -> tuple[pd.DataFrame, pd.Series]:
    """Coverage by score, quantity and percent, and each test's share of false alarms."""
    rng, batch = np.random.default_rng(1), ROWS_AT_ONCE // design.units
    runs = pd.concat(simulate(design, min(batch, experiments - done), rng) for done in range(0, experiments, batch))
    null = runs[(runs.score == 2) & runs.quantity.isin([*AREAS, "blp_slope", "top_less_bottom"])]
    runs = runs.join(truth(design), on=["score", "quantity", "percent"], how="inner")
    runs = runs[(runs.quantity != "toc") | (runs.percent < 100)]
    runs["covered"] = ((runs.low <= runs.truth) & (runs.truth <= runs.high)).where(runs.low.notna()).astype(float)
    coverage = runs.groupby(["score", "quantity", "percent"]).agg(
        coverage=("covered", "mean"), events=("events", "mean")
    )
    return coverage.reset_index(), (null.p_value < 0.05).groupby(null.quantity).mean()


def summary(coverage: pd.DataFrame, false_alarms: pd.Series) -> dict[str, str]:
    def span(values: pd.Series) -> str:
        return f"{values.min() * 100:.1f} to {values.max() * 100:.1f}"

    is_curve = coverage.quantity.isin(["effect", "toc", "fixed"])
    is_dense = coverage.events >= 50
    return {
        "lift, gain, Qini": span(coverage.coverage[is_dense & (coverage.quantity == "effect")]),
        "TOC, fixed-ratio Qini": span(coverage.coverage[is_dense & coverage.quantity.isin(["toc", "fixed"])]),
        "points under 50 events an arm": span(coverage.coverage[is_curve & ~is_dense]),
        "areas": span(coverage.coverage[coverage.quantity.isin(AREAS)]),
        "paired differences": span(coverage.coverage[coverage.quantity.str.startswith("paired")]),
        "false alarms": span(false_alarms),
    }


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 4000
    table = {}
    for label in sys.argv[2:] or DESIGNS:
        found, alarms = study(DESIGNS[label], count)
        detail = found.pivot(index=["quantity", "score"], columns="percent", values="coverage")
        print(label, (detail * 100).round(1).to_string(na_rep=""), alarms.to_string(), sep="\n", flush=True)
        table[label] = summary(found, alarms)
    print(pd.DataFrame(table).to_string())
