"""`fit` on open windows against grf's `causal_survival_forest`. Needs grf, as grf.py says."""

import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from outcome_worlds import ROLES, churn

import uplift_engine

UNITS, HORIZON = 20_000, 90
_SCRIPT = f"""
rows <- read.csv("rows.csv")
began <- Sys.time()
forest <- grf::causal_survival_forest(
    rows[c("x", "z")], pmin(ceiling(rows$days), {HORIZON} + 1), as.numeric(rows$arm == "call"),
    as.numeric(rows$seen == "True" | rows$days > {HORIZON}), W.hat = 0.5,
    target = "survival.probability", horizon = {HORIZON}, seed = 1
)
effects <- -predict(forest, read.csv("test.csv")[c("x", "z")])$predictions
write(c(difftime(Sys.time(), began, units = "secs"), effects), "found", 1)
"""


def main() -> None:
    rows, test = churn(UNITS, horizon=HORIZON), churn(5_000, 1, HORIZON)
    followed = {"outcome": "seen", "duration": "days", "horizon": HORIZON}
    uplift_engine.fit(rows[:3_000], **ROLES, **followed)  # loads the libraries, as R has
    began = time.perf_counter()
    own = uplift_engine.fit(rows, **ROLES, **followed).predict_effect(test)
    seconds = time.perf_counter() - began
    with TemporaryDirectory() as folder:
        rows.to_csv(Path(folder, "rows.csv"))
        test.to_csv(Path(folder, "test.csv"))
        subprocess.run(["Rscript", "-e", _SCRIPT], cwd=folder, check=True)
        rival_seconds, *rival = np.loadtxt(Path(folder, "found"))
    error, theirs = (float(np.sqrt(np.mean((each - test.effect) ** 2))) for each in (own, np.array(rival)))
    print(f"{1 - rows.is_closed.mean():.0%} of the windows are open")
    print(f"fit: {seconds:.2f} s, error {error:.4f}; grf: {rival_seconds:.1f} s, error {theirs:.4f}")


if __name__ == "__main__":
    main()
