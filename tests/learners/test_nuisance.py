import numpy as np
import pandas as pd

from uplift_engine import fit


def test_propensities_of_a_rare_arm_with_strong_causes_stay_calibrated():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.random((15_000, 3)) < 0.08, columns=list("abc")).astype(float)
    chance = 1 / (1 + np.exp(7.5 - 4 * data.a - 3 * data.b - 2.5 * data.c))
    data = data.assign(arm=rng.random(len(data)) < chance, y=0.0)
    model = fit(data, features=list("abc"), arm="arm", control=False, outcome="y", observational=True)
    assert np.abs(model.predict_propensities(data)["true"].to_numpy() - chance).mean() < 0.005
