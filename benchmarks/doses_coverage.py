"""How often the intervals of a dose's results hold the truth, and how often noise is taken for a ranking.

python benchmarks/doses_coverage.py [DRAWS] [ROWS]
"""

import sys
from typing import Any

import numpy as np
import pandas as pd
from doses_world import FEATURES, campaign, true_effect

from uplift_engine import evaluate


def one_draw(rows: int, seed: int, confounding: float) -> dict[str, Any]:
    users = campaign(rows, seed, confounding=confounding)
    result = evaluate(users, "n0", dose="dose", outcome="minutes", features=FEATURES, observational=confounding > 0)
    response, metrics = result.dose_response().to_pandas()[1:], result.metrics().to_pandas().set_index("metric")
    truth = np.array([true_effect(users, dose).mean() for dose in response.dose])
    return {
        "confounding": confounding,
        "coverage": np.mean((response.effect_low < truth) & (truth < response.effect_high)),
        "bias": np.mean(response.effect - truth),
        "half width": np.mean(response.effect_high - response.effect),
        "false alarms": metrics.p_value["rate_qini"] < 0.05,
    }


if __name__ == "__main__":
    draws, rows = (int(sys.argv[place]) if sys.argv[place:] else given for place, given in ((1, 100), (2, 4_000)))
    results = [one_draw(rows, seed, confounding) for confounding in (0.0, 0.8) for seed in range(draws)]
    print(pd.DataFrame(results).groupby("confounding").mean().round(3).to_string())
