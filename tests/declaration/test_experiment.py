import datetime

import pytest

from uplift_engine.declaration.experiment import validate
from uplift_engine.declaration.plan import Plan

ASSIGNMENTS = {"model": "log", "unit": "id", "arm": "arm", "at": "at", "control": "a"}
ORDERS = {"model": "orders", "unit": "id", "at": "at"}
SOUND = {
    "assignments": ASSIGNMENTS,
    "outcome": ORDERS | {"measure": "sum(amount)", "window_days": 7},
    "observed_until": datetime.date(2026, 3, 1),
    "features": [ORDERS | {"windows_days": [7, 30], "aggregates": {"orders": "count", "spend": "sum(amount)"}}],
}


def plan(**changes):
    experiment, problems = validate(SOUND | changes)
    assert not problems
    return Plan.of("shop", SOUND | changes, experiment).for_macros()


def test_a_plan_has_names_resolved_and_times_in_utc():
    made = plan(time_zone="Asia/Tokyo")
    assert made["features"] == ["orders_7d", "spend_7d", "orders_30d", "spend_30d"]
    assert made["observed_until"] == "2026-02-28 15:00:00"


def test_only_what_the_rows_mean_changes_the_model_hash():
    assert plan(observed_until="2026-04-01", economics={"value": 2})["model_hash"] == plan()["model_hash"]
    assert plan(split={"seed": 1})["model_hash"] != plan()["model_hash"]


def test_all_problems_are_reported_together():
    outcome = SOUND["outcome"] | {"window_days": "seven"}
    _, problems = validate(SOUND | {"assignments": ASSIGNMENTS | {"share": {}}, "outcome": outcome, "audience": {}})
    assert [problem.split(":")[0] for problem in problems] == [
        "assignments.share",
        "outcome.window_days",
        "audience.unit",
    ]
    assert "did you mean `shares`" in problems[0]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"features": [{"model": "people", "unit": "id", "columns": ["plan"]}]}, "static: true"),
        ({"scores": [{"model": "churn", "unit": "id", "columns": ["risk"]}]}, "static: true"),
        ({"features": [ORDERS | {"aggregates": {"x": "median(amount)"}}]}, "is no measure"),
        ({"features": SOUND["features"] * 2}, "more than one feature is named orders_7d"),
        ({"features": [{"static": True, "columns": [f"x{n}" for n in range(2001)]}]}, "the limit is 2,000"),
        ({"assignments": ASSIGNMENTS | {"shares": {"a": 0.5, "b": 0.4}}}, "add up to 0.9"),
        ({"assignments": ASSIGNMENTS | {"shares": {"c": 0.5, "b": 0.5}}}, "not among the shares"),
        ({"assignments": ASSIGNMENTS | {"at": None}}, "assignments.at"),
        ({"observed_until": None}, "add `observed_until`"),
        ({"observed_until": 20260301}, "YYYY-MM-DD"),
        ({"time_zone": "Mars/Olympus"}, "time_zone"),
        ({"segments": ["country"]}, "country is no feature"),
        ({"waive": {"separate_windows": "please"}}, "waive.separate_windows"),
        ({"waive": {"sample_ratio": ""}}, "waive.sample_ratio"),
        ({"effect_on": "treated"}, "observational: true"),
        ({"audience": {"model": "now", "unit": "id", "as_of": "2999-01-01"}}, "in the future"),
    ],
)
def test_a_problem_names_its_cause(changes, words):
    [problem] = validate(SOUND | changes)[1]
    assert words in problem
