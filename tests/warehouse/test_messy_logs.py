"""Logs whose design changed, or whose outcomes are incomplete or doubled, give the planted value or a stop."""

import numpy as np
import pandas as pd
import pytest

from tests.support.projects import Shop

START = pd.Timestamp("2026-03-02")


def rounds(units=6000):
    """Mail runs throughout and does nothing. SMS joins in a busier round, and adds 0.2 where x is above 0.5."""
    rng, parts = np.random.default_rng(0), []
    for week, (arms, rate) in enumerate([(["none", "mail"], 0.1), (["none", "mail", "sms"], 0.5)]):
        arm, x = rng.choice(arms, units), rng.random(units)
        y = rng.random(units) < rate + 0.2 * (arm == "sms") * (x > 0.5)
        columns = {"id": np.arange(units), "week": week, "at": START + pd.Timedelta(weeks=week), "arm": arm}
        parts.append(pd.DataFrame(columns | {"p": 1 / len(arms), "x": x, "season": week + rng.random(units), "y": y}))
    return pd.concat(parts)


@pytest.mark.slow
def test_an_arm_is_compared_only_with_controls_that_could_have_got_it(tmp_path):
    log = rounds()
    assignments = {"source": "raw.log", "unit": "id", "arm": "arm", "control": "none", "at": "at", "round": "week"}
    declared = {
        "assignments": assignments | {"probability": "p"},
        "outcome": {"column": "y"},
        "features": [{"static": True, "columns": ["x"]}],
        "attributes": [{"static": True, "columns": ["season"]}],
        "learners": ["auto", "t"],
        "economics": {"value": 10, "cost": 0.7},
    }
    shop = Shop(tmp_path, {"promo": declared}, log=log).run()

    later = log.query("week == 1").groupby("arm").y.mean()
    effects = shop.query("from uplift_average_effects").set_index("arm")
    assert effects.effect["sms"] == pytest.approx(later["sms"] - later["none"])
    assert effects.effect_low["mail"] < 0 < effects.effect_high["mail"]
    scores = shop.query("select model, avg(uplift) as uplift from uplift_scores where arm = 'sms' group by model")
    np.testing.assert_allclose(scores.uplift, [0.1, 0.1], atol=0.04)
    listed = shop.query("select unit_id::int as id from uplift_decisions where action = 'sms'").id
    responds = log.query("week == 1").set_index("id").x[listed] > 0.5
    [verdict] = shop.query("from uplift_verdict").itertuples()
    assert responds.mean() > 0.85
    assert verdict.profit_low < (2 * responds - 0.7).sum() < verdict.profit_high
