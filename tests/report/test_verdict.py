"""The wording of each situation, from rows given by hand."""

from datetime import datetime

import duckdb
import pytest
from statsmodels.stats.power import NormalIndPower

from uplift_engine.report.evidence import larger_test, targeting_test
from uplift_engine.report.findings import Findings
from uplift_engine.report.sections import checks
from uplift_engine.report.verdict import verdict_of
from uplift_engine.report.words import estimate, number, outcome_of
from uplift_engine.warehouse.engines.local import DuckDB
from uplift_engine.warehouse.sync import read_declarations

NOW = datetime(2026, 3, 1)


def around(column, value, margin):
    return {column: value, f"{column}_low": value - margin, f"{column}_high": value + margin}


def check(name, status="pass", units=None, built_at=NOW):
    return {"check_name": name, "status": status, "detail": name, "units": units, "built_at": built_at}


def findings(effects, *, cost=0.0, checked=(), p_value=0.001, holdout_margin=1, **economics):
    """Arms `a`, `b`... with the given effects, each to within 1."""
    declared = {"assignments": {"model": "m", "unit": "u", "arm": "x", "control": "c"}, "outcome": {"column": "y"}}
    plan = read_declarations({"experiments": {"e": declared | {"economics": economics}}}).plans["e"]
    arms, direction = dict(zip("abcde", effects, strict=False)), -1 if economics.get("lower_is_better") else 1
    sizes = {"n_treated": 500, "n_control": 500, "mean_control": 10, "p_value": p_value}
    common = {"n_units": 1000, "audience_units": 1000, "model": None, "built_at": NOW, "cost_per_unit": cost}
    common |= {"is_within_limits": True, "share_treated": 1}
    policies = [{"policy": "none", "kind": "none"} | around("profit_per_unit", 0, 0)] + [
        {"policy": f"all:{arm}", "kind": "all", "arm": arm}
        | around("profit_per_unit", effect * direction - cost, holdout_margin)
        | around("effect_per_unit", effect, 1)
        for arm, effect in arms.items()
    ]
    best = max(policies, key=lambda row: row["profit_per_unit"])
    views = {
        "uplift_average_effects": [
            sizes | {"arm": arm, "mean_treated": 10 + effect} | around("effect", effect, 1)
            for arm, effect in arms.items()
        ],
        "uplift_policy": [row | common | {"is_recommended": row is best} for row in policies],
        "uplift_checks": [check("logged_units", units=1030), *checked],
    }
    found = Findings(DuckDB(None, {}), "e", plan, views)
    detail = "picked" if "arm" in best else "not_picked"
    found.decisions = [{"action": best.get("arm", "c"), "detail": detail, "units": 1000, "policy": best["policy"]}]
    return found


@pytest.mark.parametrize(
    ("given", "headline", "worked", "whom", "next_step"),
    [
        (findings([3]), 'Give "a" to everyone', "Yes", "All 1,000", "Roll it out"),
        (findings([-3]), "Do not roll out", "No, it did harm", "Nobody.", 'Keep "c"'),
        (findings([-3], lower_is_better=True), 'Give "a"', "Yes", "All 1,000", "Roll it out"),
        (findings([3], lower_is_better=True), "Do not roll out", "No, it did harm", "Nobody.", 'Keep "c"'),
        (findings([0.5]), "No clear effect", "The data cannot tell", "Nobody yet", 'Keep "c"'),
        (findings([-0.5]), "No clear effect", "The data cannot tell", "Nobody.", 'Keep "c"'),
        (findings([3], value=1, cost=5), "Treat nobody", "Yes", "Nobody.", 'Keep "c"'),
        (findings([3], value=1, cost=2.5), "There is an effect, but", "Yes", "Nobody yet", "Keep testing"),
        (findings([3], value=1, cost=1, holdout_margin=4), 'Give "a"', "Yes", "All 1,000", "Roll it out"),
        (findings([0.8], holdout_margin=0.5), "No clear effect", "The data cannot tell", "Nobody yet", 'Keep "c"'),
        (findings([-3, 4]), 'Give "b"', "Some arms did", "All 1,000", "Roll it out"),
        (findings([0, 0, 0, 1.1], p_value=0.03), "No clear effect", "The data cannot tell", "Nobody yet", 'Keep "c"'),
    ],
)
def test_each_situation_gets_its_words(given, headline, worked, whom, next_step):
    verdict = verdict_of(given)
    said = [verdict.headline, *(verdict.answers[index].short for index in (0, 2, 5))]
    expected = [headline, worked, whom, next_step]
    assert [words[: len(start)] for words, start in zip(said, expected, strict=True)] == expected


@pytest.mark.parametrize("direction", [1, -1])
def test_a_gain_that_only_the_whole_test_shows_is_told_in_its_figures(direction):
    given = findings([3 * direction], value=2, cost=1, lower_is_better=direction < 0)
    given.recommended.update(around("profit_per_unit", 0, 4), n_units=300)
    earns, sure = verdict_of(given).answers[3:5]
    assert earns.short == "About 5,000 in profit."
    assert sure.detail == "The 95% range is +3,000 to +7,000, measured on 1,000 units."


@pytest.mark.parametrize(
    ("status", "state"), [("fail", "failed"), ("pending", "pending"), ("warn", "ready"), ("pass", "ready")]
)
def test_checks_set_the_state(status, state):
    verdict = verdict_of(findings([3], checked=[check("some_check", status)]))
    assert verdict.state == state and verdict.headline.startswith("Give") == (state == "ready")
    assert verdict.notes == ["some_check"] * (status == "warn")


def test_results_older_than_the_checks_decide_nothing():
    given = findings([3])
    given.first("uplift_checks")["built_at"] = datetime(2026, 3, 2)
    assert verdict_of(given).state == "unfinished"


@pytest.mark.parametrize(("effect", "shown"), [(0.03, 0.03), (0.0, 0.0196)])
def test_the_larger_sample_has_the_promised_power(effect, shown):
    margin = 1.96 * 2 / 10_000**0.5  # two arms of 5,000 with a standard deviation of 1
    test = larger_test(effect, effect - margin, effect + margin, 10_000)
    assert test.difference == pytest.approx(shown)
    assert NormalIndPower().power(shown, test.units / 2, alpha=0.05) == pytest.approx(0.8, abs=0.001)


@pytest.mark.parametrize(("lead", "is_worth_a_test"), [(0.5, True), (-0.4, True), (-0.9, False)])
def test_no_larger_test_is_proposed_for_a_lead_that_is_ruled_out(lead, is_worth_a_test):
    given = findings([3])
    given._read["uplift_policy"].append({"kind": "targeted"} | around("advantage_per_unit", lead, 1))
    assert (targeting_test(given) is not None) == is_worth_a_test


@pytest.mark.parametrize(("outcomes", "is_rate"), [("(0), (1)", True), ("(0), (0.5), (1)", False)])
def test_only_a_yes_or_no_outcome_is_told_as_a_rate(outcomes, is_rate):
    given = findings([3])
    given.warehouse = DuckDB(duckdb.connect(), {"e_frame": f"(values {outcomes}) as frame (outcome)"})
    assert outcome_of(given).is_rate == is_rate


def test_the_count_of_units_adds_up():
    given = findings([3], checked=[check("one_arm_per_unit", "warn", 10), check("outcome_observed", "warn", 20)])
    funnel = list(checks.sections(given, outcome_of(given)))[-1].tables[0]
    assert [row[2] for row in funnel.rows] == ["1,030", "1,020", "1,000", "1,000"]


def test_numbers_are_as_precise_as_their_intervals():
    assert estimate(around("x", 15273.4, 5074), "x") == ["+15,300", "+10,200", "+20,300"]
    assert estimate(around("x", -0.0082, 0.0051), "x", 100) == ["-0.82", "-1.33", "-0.31"]
    assert [number(value) for value in (0, 100, 1234567, 0.00012345)] == ["0", "100", "1,234,567", "0.000123"]


def test_without_a_model_the_effect_is_still_told():
    given = findings([3], checked=[check("training_units", "warn")])
    given._read["uplift_policy"] = []
    verdict = verdict_of(given)
    assert (verdict.state, verdict.answers[0].short) == ("too_small", "Yes.")
