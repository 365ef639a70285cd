import numpy as np
import pandas as pd
import pytest

from tests.learners.campaigns import campaign, fit
from uplift_engine import UpliftError

DATA = campaign(8000)
MODEL = fit(DATA)


def test_importance_follows_the_effect_and_not_the_outcome():
    for table in (MODEL.feature_importance(), MODEL.feature_importance(DATA)):
        shares = table.to_pandas().set_index(["arm", "feature"]).importance
        assert shares["email", "plan"] > 0.9  # though spend moves the outcome more
        assert shares["call", "spend"] > 0.9
        np.testing.assert_allclose(shares.groupby("arm").sum(), 1)


def test_reasons_name_the_feature_its_value_and_its_direction():
    units = pd.DataFrame({"age": 30, "spend": [0.9, 0.1], "plan": ["pro", "free"], "noise": 0.0})
    top = MODEL.reasons(units, top=1).to_pandas()
    assert top[["row", "arm", "feature", "value"]].to_numpy().tolist() == [
        [0, "call", "spend", "0.9"],
        [0, "email", "plan", "pro"],
        [1, "call", "spend", "0.1"],
        [1, "email", "plan", "free"],
    ]
    np.testing.assert_allclose(top.contribution, [0.15, 0.195, -0.15, -0.105], atol=0.05)


def test_the_four_groups_follow_their_thresholds():
    data = campaign(8000, shares=(0.5, 0.5))
    effect = 0.3 * (data.plan == "pro") - 0.1 * (data.plan == "free")
    data["y"] = np.random.default_rng(77).random(len(data)) < data.true_control + (data.arm == "email") * effect
    model = fit(data, "linear")
    uplift, control = model.predict(data)["email"].to_numpy(), model.predict_outcomes(data)["control"].to_numpy()
    rate = data.y[data.arm == "control"].mean()
    for options, threshold, baseline in [({}, rate / 10, rate), ({"uplift": 0.06, "baseline": 0.4}, 0.06, 0.4)]:
        conditions = [uplift > threshold, uplift < -threshold, control >= baseline]
        expected = np.select(conditions, ["persuadable", "sleeping_dog", "sure_thing"], "lost_cause")
        assert model.predict_groups(data, **options)["email"].to_pylist() == expected.tolist()
    assert len(set(expected)) == 4


def test_what_a_learner_does_not_give_is_refused():
    for call in (MODEL.rules, MODEL.coefficients, lambda: MODEL.segment_effects(DATA, "plan")):
        with pytest.raises(UpliftError, match="Only"):
            call()
    with pytest.raises(UpliftError, match="no intervals"):
        fit(DATA, "t").predict_interval(DATA)
