"""How often the medians over repeated splits hold the median of the splits' true values.

    python benchmarks/repeated_splits.py [EXPERIMENTS]

The learner is each segment's difference in means, which is so noisy that splits disagree widely.
"""

import sys

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa

from uplift_engine.api.evaluation_stages import Stages
from uplift_engine.api.generated_sql import generated

UNITS, SEGMENTS = 1_000, 10


def coverage(experiments: int, splits: int, spread: float) -> pd.Series:
    """By term of the best linear predictor. Effects vary by `spread` times the outcome's noise."""
    rng, rankings = np.random.default_rng(0), experiments * splits
    effect = np.linspace(-1, 1, SEGMENTS) * spread
    segment, side = rng.integers(SEGMENTS, size=(experiments, UNITS)), rng.integers(2, size=(experiments, UNITS))
    outcome = rng.normal(size=side.shape) + side * effect[segment]
    units = np.arange(side.size).reshape(side.shape).repeat(splits, axis=0).ravel()
    segment, side, outcome = segment.take(units), side.take(units), outcome.take(units)
    ranking, is_training = np.arange(rankings, dtype="int32").repeat(UNITS), rng.random(len(side)) < 0.5
    cell = (ranking * SEGMENTS + segment) * 2 + side
    means = np.bincount(cell, outcome * is_training) / np.bincount(cell, is_training).clip(1)
    scores = (means[1::2] - means[::2]).reshape(rankings, SEGMENTS)
    slopes = (scores @ effect / SEGMENTS / scores.var(axis=1)).reshape(experiments, splits)

    rows = {"ranking": ranking, "side": side.astype("int8"), "score": scores[ranking, segment], "outcome": outcome}
    absent = ", ".join(f"null::double as {name}" for name in ("probability", "outcome_control", "outcome_treated"))
    given = {
        "units": f"select *, {absent}, 0 as cluster, 1e0 as sampling_weight from data",
        "rankings": f"select range::int ranking, 0e0 origin, false is_observational, 0e0 instability "
        f"from range({rankings})",
        "ranges": 'select 0 as "first", 100 as "last", false as by_arm',
    }
    stages = Stages(duckdb.connect(), pa.table(rows).filter(~is_training), given)
    terms = f"""select *, ranking // {splits} * 2 + (term = 'heterogeneity')::int as estimate
        from ({stages["best_linear_predictor"]})"""
    found = stages.read(generated("median_of_splits", splits=terms)).to_pandas().sort_values("estimate")
    truth = np.column_stack([np.zeros(experiments), np.median(slopes, axis=1)]).ravel()
    is_covered = (found.low <= truth) & (truth <= found.high)
    return is_covered.groupby(np.tile(["average_effect", "heterogeneity"], experiments)).mean()


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 1000
    table = {(splits, spread): coverage(count, splits, spread) for splits in (2, 5, 25) for spread in (0.0, 0.3)}
    print((pd.DataFrame(table).rename_axis(columns=["splits", "spread"]) * 100).round(1))
