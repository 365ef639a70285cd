"""One huge order must not decide for everybody."""

import duckdb
import numpy as np
import pandas as pd
import pytest

import uplift_engine
from tests.support.projects import Shop
from uplift_engine.api.generated_sql import generated
from uplift_engine.learners.preparation import outcome_cap

ORDERS = np.r_[np.zeros(400), np.arange(1.0, 101)]


def with_huge_order(arm, units=20_000):
    """The mail adds 8 a head above x = 0.5, and takes 4 below. One unit, low in x, spends 2,000,000."""
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"id": range(units), "x": rng.random(units), "arm": rng.choice(["mail", "none"], units)})
    data["effect"] = np.where(data.x > 0.5, 8.0, -4.0)
    data["y"] = (rng.random(units) < 0.2 + data.effect / 50 * (data.arm == "mail")) * rng.gamma(5, 10, units)
    data.loc[((data.arm == arm) & (data.x < 0.3)).idxmax(), "y"] = 2e6
    return data


def share_of_best_profit(data, is_listed):
    return (data.effect - 0.5)[is_listed].sum() / (data.effect - 0.5).clip(0).sum()


@pytest.mark.parametrize(
    ("outcomes", "cap"),
    [
        (ORDERS, None),
        ([*ORDERS, 500], None),
        ([*ORDERS, 600], 100),
        ([*ORDERS, -1e6], 100),
        ([*ORDERS, 300, 1e4, 1e6, 1e6], 300),
        ([*ORDERS, *[1e6] * 6], None),
        ([*ORDERS[:410], 1e6], None),
        ([*ORDERS + 1e4, 2e4], 10_100),
        (ORDERS > 50, None),
        (ORDERS * 0, None),
    ],
)
def test_models_and_decisions_cap_the_same_few_outcomes(outcomes, cap):
    units = pd.DataFrame({"outcome": np.array(outcomes, float)})
    assert outcome_cap(units.outcome.to_numpy()) == cap
    assert duckdb.query_df(units, "units", generated("outcome_cap", units="from units")).fetchall() == [(cap,)]


@pytest.mark.parametrize("learner", ["auto", "t"])
@pytest.mark.parametrize("arm", ["mail", "none"])
def test_a_model_ignores_one_huge_order(learner, arm):
    data = with_huge_order(arm)
    model = uplift_engine.fit(data, features=["x"], arm="arm", control="none", outcome="y", learner=learner)
    assert share_of_best_profit(data, model.predict(data)["mail"].to_numpy() > 0.5) > 0.93


@pytest.mark.slow
def test_the_list_ignores_one_huge_order_and_the_average_effect_does_not(tmp_path):
    data = with_huge_order("mail")
    declared = {
        "assignments": {"source": "raw.log", "unit": "id", "arm": "arm", "control": "none"},
        "outcome": {"column": "y"},
        "features": [{"static": True, "columns": ["x"]}],
        "learners": ["auto"],
        "economics": {"value": 1, "cost": 0.5},
    }
    shop = Shop(tmp_path, {"mail": declared}, log=data).run()
    listed = shop.query("select unit_id::int as id from uplift_decisions where action = 'mail'").id
    assert share_of_best_profit(data, data.id.isin(listed)) > 0.95
    means = data.groupby("arm").y.mean()
    assert shop.query("from uplift_average_effects").effect.item() == pytest.approx(means["mail"] - means["none"])
