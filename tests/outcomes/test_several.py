"""Other outcomes, ratios and caps, against planted truths and plain formulas."""

import numpy as np
import pytest
from scipy import stats

import uplift_engine
from benchmarks.outcome_worlds import ROLES, calls
from uplift_engine import UpliftError

OTHERS = {"left": {"value": -60, "label": "cancellations"}, "orders": {}, "revenue": {"cap": {"quantile": 0.9}}}
OTHERS |= {"basket": {"ratio": ["revenue_in_full", "orders"]}, "revenue_in_full": {"column": "revenue"}}


@pytest.fixture(scope="module")
def called():
    rows = calls(40_000)
    options = {"value": 40, "cost": 1, "other_outcomes": OTHERS, "learners": ["auto"], "unit": "id"}
    return rows, uplift_engine.analyze(rows, outcome="bought", **ROLES, **options)


def picked(result):
    return result.decisions().to_pandas().detail.eq("picked").to_numpy()


def test_those_who_would_buy_but_also_leave_are_not_called(called):
    rows, result = called
    gain = 40 * rows.sells - 60 * rows.drives_off - 1
    [verdict] = result.verdict().to_pylist()
    assert gain[picked(result)].sum() > 0.9 * gain.clip(0).sum()
    assert verdict["profit_low"] < gain[picked(result)].sum() < verdict["profit_high"]


def test_the_verdict_names_what_the_list_does_to_each(called):
    rows, result = called
    effects = result.table("policy_outcomes").to_pandas().set_index(["policy", "outcome"])
    for policy, chosen in {"list": picked(result), "all:call": slice(None)}.items():
        found = effects.loc[policy, "left"]
        assert found.effect_low < rows.drives_off[chosen].sum() < found.effect_high
    assert '"cancellations" by' in result.verdict()["headline"][0].as_py()
    assert '1 more of "cancellations" loses 60' in " ".join(repr(result).split())


def test_each_effect_is_the_difference_of_its_means(called):
    rows, result = called
    effects = result.outcome_effects().to_pandas().set_index("outcome")
    cap = np.quantile(rows.revenue[rows.revenue > 0], 0.9, method="inverted_cdf")
    columns = {"bought": rows.bought, "left": rows.left, "revenue": rows.revenue.clip(upper=cap)}
    for name, values in (columns | {"revenue_uncapped": rows.revenue}).items():
        treated, control = (values[rows.arm == arm].astype(float) for arm in ("call", "none"))
        assert effects.effect[name] == pytest.approx(treated.mean() - control.mean())
        assert effects.effect_se[name] == pytest.approx(np.hypot(stats.sem(treated), stats.sem(control)), rel=1e-3)


def test_a_ratio_has_the_delta_methods_error(called):
    rows, result = called
    ratios, variances = [], []
    for arm in ("call", "none"):
        own = rows[rows.arm == arm]
        ratios.append(own.revenue.sum() / own.orders.sum())
        gradient = np.array([1, -ratios[-1]]) / own.orders.mean()
        variances.append(gradient @ np.cov(own.revenue, own.orders) @ gradient / len(own))
    found = result.outcome_effects().to_pandas().set_index("outcome").loc["basket"]
    assert (found.effect, found.effect_se) == pytest.approx((ratios[0] - ratios[1], np.sqrt(sum(variances))))


def test_every_outcome_is_measured_in_the_deciding_scores_buckets(called):
    buckets = called[1].table("outcome_buckets").to_pandas().set_index(["outcome", "bucket"])
    sizes = (buckets.n_treated + buckets.n_control).unstack()
    assert set(sizes.index) == {"bought", "revenue_uncapped", *OTHERS}
    assert sizes.sum(axis=1).to_numpy() == pytest.approx(40_000)
    assert buckets.effect["orders", 1] > buckets.effect_high["orders", 10]


def test_the_report_shows_them(called, tmp_path):
    called[1].write_report(tmp_path / "report.html")
    assert "What each policy does to the other outcomes" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"other_outcomes": {"left": {"value": -1}}}, "give the outcome's own"),
        ({"other_outcomes": {"basket": {"ratio": ["orders", "bought"]}}}, "names 'orders', which is no outcome"),
        ({"other_outcomes": ["left"], "features": ["left"]}, "cannot be a feature"),
    ],
)
def test_what_makes_no_sense_is_refused(options, message):
    with pytest.raises(UpliftError, match=message):
        uplift_engine.analyze(calls(500), outcome="bought", **ROLES | options)
