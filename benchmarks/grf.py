"""Calls grf's `causal_forest`. Needs `Rscript` on the PATH, with the R package grf (conda-forge's `r-grf`)."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

_SCRIPT = """
given <- commandArgs(trailingOnly = TRUE)
setwd(given[1])
width <- as.integer(given[2])
read <- function(name) readBin(name, "double", file.size(name) / 8)
treated <- read("treated")
forest <- grf::causal_forest(
    matrix(read("x"), ncol = width, byrow = TRUE), read("y"), treated,
    W.hat = if (as.logical(given[3])) NULL else mean(treated),
    num.trees = as.integer(given[4]), compute.oob.predictions = FALSE, num.threads = 1, seed = 1
)
found <- predict(forest, matrix(read("x_test"), ncol = width, byrow = TRUE), estimate.variance = TRUE, num.threads = 1)
writeBin(c(found$predictions, found$variance.estimates), "found")
"""


def causal_forest(
    x: np.ndarray,
    treated: np.ndarray,
    y: np.ndarray,
    x_test: np.ndarray,
    observational: bool = False,
    trees: int = 2_000,
) -> tuple[np.ndarray, np.ndarray]:
    """The test units' effects and their variances, on one thread. In an experiment grf is told the treated share."""
    with tempfile.TemporaryDirectory() as folder:
        for name, values in {"x": x, "treated": treated, "y": y, "x_test": x_test}.items():
            np.asarray(values, float).tofile(Path(folder, name))
        (script := Path(folder, "forest.R")).write_text(_SCRIPT)
        subprocess.run(["Rscript", script, folder, str(x.shape[1]), str(observational), str(trees)], check=True)
        effects, variances = np.fromfile(Path(folder, "found")).reshape(2, -1)
    return effects, variances


def encoded(train: pd.DataFrame, test: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Tables of features as matrices. grf takes missing values, but categories only as indicators."""
    matrix = pd.get_dummies(pd.concat([train, test])).to_numpy(float)
    return matrix[: len(train)], matrix[len(train) :]
