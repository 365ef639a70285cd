"""Windows that are still open, or differ by unit."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.duration.survfunc import SurvfuncRight

import uplift_engine
from benchmarks.outcome_worlds import ROLES, churn
from tests.support.projects import in_memory, public_data
from uplift_engine import UpliftError

FOLLOWED = {"outcome": "seen", "duration": "days", "horizon": 90}
START = pd.Timestamp("2026-01-01")
LOG = {"source": "raw.log", "unit": "id", "arm": "arm", "control": "none", "at": "sent_at"}
EVENTS = {"source": "raw.events", "unit": "id", "at": "left_at", "measure": "any", "window_days": 90}


@pytest.fixture(scope="module")
def rows():
    return churn(20_000)


def test_censoring_that_follows_the_features_biases_nothing(rows):
    result = uplift_engine.analyze(rows, **ROLES, **FOLLOWED, lower_is_better=True, label="churn", learners=["auto"])
    effects = result.outcome_effects().to_pandas().set_index("outcome")
    assert effects.effect_low["churn"] < rows.effect.mean() < effects.effect_high["churn"]
    assert effects.effect_low["time_without"] < rows.days_gained.mean() < effects.effect_high["time_without"]
    assert effects.mean_control["churn"] == pytest.approx(
        np.mean(1 - np.exp(-np.exp(2 * rows.x - 1) * 0.45)), abs=0.012
    )
    assert np.corrcoef(result.model.predict_effect(rows), rows.effect)[0, 1] > 0.85
    assert "churn" in repr(result)


def test_without_censoring_the_scores_are_the_outcomes(rows):
    whole = rows.assign(seen=True, event=rows.days <= 90, time=rows.days.clip(upper=90))
    found = uplift_engine.analyze(whole, arm="arm", control="none", **FOLLOWED).outcome_effects().to_pandas()
    assert found.mean_control.tolist() == pytest.approx(whole[whole.arm == "none"][["event", "time"]].mean().tolist())


def test_fit_and_evaluate_take_durations(rows):
    model = uplift_engine.fit(rows[:12_000], **ROLES, **FOLLOWED)
    [found] = uplift_engine.evaluate(rows[12_000:], model, **ROLES, **FOLLOWED).average_effects().to_pylist()
    assert np.corrcoef(model.predict_effect(rows), rows.effect)[0, 1] > 0.8
    assert found["effect_low"] < rows.effect.mean() < found["effect_high"]


@pytest.mark.parametrize("call", [uplift_engine.analyze, uplift_engine.evaluate, uplift_engine.fit])
def test_a_horizon_that_few_have_reached_is_refused(rows, call):
    with pytest.raises(UpliftError, match="reached the horizon of 2000"):
        call(rows[:3_000], **ROLES, **FOLLOWED | {"horizon": 2_000})


def test_actg_175_gives_kaplan_meiers_figures():
    trial = pd.read_csv(public_data("actg175.csv.gz"))
    roles = {"arm": "arms", "control": 0, "outcome": "cens", "duration": "days", "horizon": 900}
    result = uplift_engine.analyze(trial, **roles, features=["age", "wtkg", "karnof", "cd40", "cd80", "symptom"])
    effects = result.average_effects().to_pandas()
    for found, (_, arm) in zip([effects.mean_control[0], *effects.mean_treated], trial.groupby("arms"), strict=True):
        curve = SurvfuncRight(arm.days, arm.cens)
        last = np.searchsorted(curve.surv_times, 900, side="right") - 1
        print(found, 1 - curve.surv_prob[last], curve.surv_prob_se[last])
        assert abs(found - (1 - curve.surv_prob[last])) < curve.surv_prob_se[last] / 2


@pytest.fixture(scope="module")
def logged(rows):
    """Assigned over 150 days, and read on the last. The table already holds some later events."""
    rng = np.random.default_rng(1)
    log = rows[["id", "arm"]].assign(sent_at=START + pd.to_timedelta(rng.uniform(0, 150, len(rows)), "D"))
    days = rng.exponential(np.where(log.arm == "call", 300, 200))
    events = log.assign(left_at=log.sent_at + pd.to_timedelta(days, "D"))[days < 400]
    return {"log": log.assign(offer_days=rng.integers(3, 11, len(log))), "events": events[["id", "left_at"]]}


def declared(days=150, **outcome):
    return {"assignments": LOG, "outcome": EVENTS | outcome, "observed_until": str(START + pd.Timedelta(days, "D"))}


def test_open_windows_narrow_the_interval(logged):
    [dropped], [kept] = (
        in_memory(declared(censored=each), **logged).average_effects().to_pylist() for each in (False, True)
    )
    assert kept["n_treated"] + kept["n_control"] == 20_000 > 2 * (dropped["n_treated"] + dropped["n_control"])
    assert kept["effect_se"] < 0.85 * dropped["effect_se"]
    assert kept["effect_low"] < np.exp(-90 / 200) - np.exp(-90 / 300) < kept["effect_high"]


def test_it_is_too_early_until_some_have_reached_the_horizon(logged):
    assert in_memory(declared(30, censored=True), **logged).verdict()["state"].to_pylist() == ["pending"]


def test_a_windows_length_can_come_from_a_column(logged):
    [found] = (
        in_memory(declared(200, window_days=10, window_column="offer_days"), **logged).average_effects().to_pylist()
    )
    both = logged["log"].merge(logged["events"], how="left")
    within = both.left_at < both.sent_at + pd.to_timedelta(both.offer_days, "D")
    assert found["mean_treated"] == pytest.approx(within[both.arm == "call"].mean())


def test_windows_that_differ_by_arm_are_refused(logged):
    log = logged["log"].assign(offer_days=lambda t: t.offer_days.where(t.arm == "call", 3))
    with pytest.raises(UpliftError, match="a longer window would pass for an effect"):
        in_memory(declared(200, window_days=10, window_column="offer_days"), **logged | {"log": log})
