from itertools import permutations

import numpy as np
import pandas as pd
import pytest

from tests.learners.campaigns import campaign, fit
from uplift_engine import UpliftError
from uplift_engine.learners.explaining import shapley_values
from uplift_engine.learners.functions import Exp, Feature, Product, Sigmoid, combine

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


@pytest.mark.parametrize("learner", ["auto", "t", "linear"])
def test_contributions_add_up_to_each_effect(learner):
    model, units = fit(DATA, learner), DATA[:50]
    for arm in model.arms:
        table = model.contributions(units, arm).to_pandas()
        assert list(table) == [*model.features, "base"]
        np.testing.assert_allclose(table.sum(axis=1), model.predict(units)[arm], atol=1e-12)
        assert table.base[0] == pytest.approx(DATA[f"true_{arm}"].mean(), abs=0.04)
    assert model.contributions(units[:0], "email").num_rows == 0
    with pytest.raises(UpliftError, match="one of the treated arms"):
        model.contributions(units)


def test_contributions_are_the_shapley_values_where_features_interact_in_pairs():
    a, b, c = map(Feature, range(3))
    effect = combine([(1, Sigmoid(Product([a, b]))), (2, Product([b, c, c])), (1, Exp(a))])
    x, background = np.random.default_rng(0).normal(size=(5, 4)), np.array([0.5, -1.0, 2.0, 3.0])
    expected = np.zeros_like(x)
    for order in permutations(range(4)):
        for place, feature in enumerate(order):
            before, after = (np.where(np.isin(range(4), order[:end]), x, background) for end in (place, place + 1))
            expected[:, feature] += (effect(after) - effect(before)) / 24
    np.testing.assert_allclose(shapley_values([effect], x, background[None])[0][:, 0], expected, atol=1e-12)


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
