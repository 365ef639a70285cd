"""Workers that are forked after a fit."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = """
import multiprocessing, sys
from tests.learners.campaigns import campaign, fit
from uplift_engine import UpliftError

LIGHTGBM = {"estimator": "lightgbm.LGBMRegressor", "n_estimators": 5, "n_jobs": 2}
HISTOGRAMS = {"estimator": "sklearn.ensemble.HistGradientBoostingRegressor", "max_iter": 5}
LEARNERS = {
    "trees": ["x", "causal_forest", {"name": "t", "base": LIGHTGBM}, {"name": "t", "base": HISTOGRAMS}],
    "network": [{"name": "tarnet", "max_steps": 100}],
}[sys.argv[1]]

def effects():
    data = campaign(1000, shares=(0.5, 0.5))
    return [fit(data, learner).predict_effect(data).tolist() for learner in LEARNERS]

own = effects()
with multiprocessing.get_context("fork").Pool(1) as pool:
    try:
        print(pool.apply_async(effects).get(timeout=120) == own == effects())
    except UpliftError as error:
        print(error)
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks workers by default")
@pytest.mark.parametrize(("kind", "words"), [("trees", "True"), ("network", "get_context('spawn')")])
def test_a_worker_fits_the_same_model_or_names_the_remedy(kind, words):
    threads = os.environ | {"OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"}
    command = [sys.executable, "-c", SCRIPT, kind]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], env=threads, capture_output=True, text=True)
    assert words in done.stdout, done.stderr
