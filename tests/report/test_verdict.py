"""The wording of each situation, from rows given by hand."""

from datetime import datetime
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.power import NormalIndPower

from tests.support.projects import unbuilt
from uplift_engine.declaration.report import Report
from uplift_engine.engines.duckdb.connection import DuckDB
from uplift_engine.engines.translation import translate_text
from uplift_engine.project.sync import read_declarations
from uplift_engine.report.evidence import larger_test, targeting_test
from uplift_engine.report.findings import Findings
from uplift_engine.report.rules import rule_words
from uplift_engine.report.sections import checks
from uplift_engine.report.ties import distinct_groups
from uplift_engine.report.verdict import verdict_of
from uplift_engine.report.words import Outcome, estimate, number, outcome_of, with_range

NOW = datetime(2026, 3, 1)


def around(column, value, margin):
    return {column: value, f"{column}_low": value - margin, f"{column}_high": value + margin}


def check(name, status="pass", units=None, built_at=NOW):
    return {"check_name": name, "status": status, "detail": name, "units": units, "built_at": built_at}


def findings(effects, *, checked=(), p_value=0.001, profit=0, reason=None, state="ready", **economics):
    """Arms `a`, `b`... with the given effects, each to within 1, and a list of all units unless `reason` empties it."""
    declared = {"assignments": {"model": "m", "unit": "u", "arm": "x", "control": "c"}, "outcome": {"column": "y"}}
    plan = read_declarations({"experiments": {"e": declared | {"economics": economics}}}).plans["e"]
    sizes = {"n_treated": 500, "n_control": 500, "mean_control": 10, "p_value": p_value}
    policy, evidence = ("none", "none") if reason else ("all:a", "supported" if profit > 1000 else "best_guess")
    verdict = {"state": state, "headline": "As SQL put it.", "policy": policy, "evidence": evidence, "reason": reason}
    verdict |= {"round": None, "decided_units": 1000, "treated_units": 0 if reason else 1000, "cost": 0, "effect": 1}
    views = {
        "uplift_average_effects": [
            sizes | {"arm": arm, "mean_treated": 10 + effect} | around("effect", effect, 1)
            for arm, effect in zip("abcde", effects, strict=False)
        ],
        "uplift_policy": [{"policy": policy, "kind": "", "is_recommended": True, "model": None}],
        "uplift_verdict": [verdict | around("profit", profit, 1000)],
        "uplift_checks": [check("logged_units", units=1030), *checked],
    }
    found = Findings(DuckDB(None, {}), "e", plan, views)
    found.decisions = [{"action": "a", "detail": "not_picked" if reason else "picked", "units": 1000}]
    return found


@pytest.mark.parametrize(
    ("given", "worked", "whom", "earns", "next_step"),
    [
        (findings([3], profit=3000), "Yes", "All 1,000", "About 3,000", "Roll it out"),
        (findings([-3], reason="loses"), "No, it did harm", "Nobody.", "Nothing", 'Keep "c"'),
        (findings([-3], profit=3000, lower_is_better=True), "Yes", "All 1,000", "About 3,000 fewer", "Roll it out"),
        (findings([3], reason="loses", lower_is_better=True), "No, it did harm", "Nobody.", "Nothing", 'Keep "c"'),
        (findings([0.5], reason="cannot_tell"), "The data cannot tell", "Nobody.", "Nothing", 'Keep "c"'),
        (findings([3], profit=500, value=1), "Yes", "All 1,000", "Perhaps 500 in profit", "Send it, and keep"),
        (findings([4, -3], profit=4000), "Some arms did", "All 1,000", "About 4,000", "Roll it out"),
        (findings([0, 0, 0, 1.1], p_value=0.03, reason="cannot_tell"), "The data cannot", "Nobody.", "Nothing", "Keep"),
    ],
)
def test_each_situation_gets_its_words(given, worked, whom, earns, next_step):
    verdict = verdict_of(given)
    said, expected = [verdict.answers[index].short for index in (0, 2, 3, 5)], [worked, whom, earns, next_step]
    assert [words[: len(start)] for words, start in zip(said, expected, strict=True)] == expected
    assert verdict.headline == "As SQL put it."


@pytest.mark.parametrize(("status", "state"), [("fail", "failed"), ("pass", "unfinished")])
def test_before_the_verdict_is_first_built_nothing_is_decided(status, state):
    given = findings([3], checked=[check("some_check", status)])
    given._read["uplift_verdict"] = []
    verdict = verdict_of(given)
    assert verdict.state == state and verdict.headline.startswith("No decision")


def test_warnings_are_told():
    assert verdict_of(findings([3], checked=[check("some_check", "warn")])).notes == ["some_check"]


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


@pytest.mark.parametrize(("outcomes", "is_rate"), [([0, 1, None], True), ([0, 0.5, 1], False), ([0, 1, 2], False)])
def test_only_a_yes_or_no_outcome_is_told_as_a_rate(outcomes, is_rate):
    given = findings([3])
    units = pd.DataFrame({"id": range(6), "arm": ["on", "off"] * 3, "y": outcomes * 2})
    assignments = {"source": "raw.units", "unit": "id", "arm": "arm", "control": "off"}
    built = unbuilt({"assignments": assignments, "outcome": {"column": "y"}}, units=units)
    given.warehouse = DuckDB(built.warehouse().connection, {"e_checks": built["test_checks"]})
    assert outcome_of(given).is_rate == is_rate


def test_the_count_of_units_adds_up():
    given = findings([3], checked=[check("one_arm_per_unit", "warn", 10), check("outcome_observed", "warn", 20)])
    funnel = list(checks.sections(given, outcome_of(given)))[-1].tables[0]
    assert [row[2] for row in funnel.rows] == ["1,030", "1,020", "1,000", "1,000"]


def test_numbers_are_as_precise_as_their_intervals():
    assert estimate(around("x", 15273.4, 5074), "x") == ["+15,300", "+10,200", "+20,300"]
    assert estimate(around("x", -0.0082, 0.0051), "x", 100) == ["-0.82", "-1.33", "-0.31"]
    assert [number(value) for value in (0, 100, 1234567, 0.00012345)] == ["0", "100", "1,234,567", "0.000123"]


def test_a_rounded_zero_has_no_sign_and_a_missing_range_no_invented_cause():
    assert estimate({"x": -0.001, "x_low": -0.5, "x_high": 0.5}, "x") == ["0.00", "-0.50", "+0.50"]
    assert with_range({"x": 2, "x_low": None, "x_high": None}, "x") == "+2"


@pytest.mark.parametrize(
    ("column", "nouns"),
    [("user_id", ("user", "users")), ("CompanyID", ("company", "companies")), ("branch_id", ("branch", "branches"))]
    + [(column, ("unit", "units")) for column in ("id", "ID", "VALID", "pidnum", "uplift_row")],
)
def test_a_unit_is_called_after_its_id(column, nouns):
    assert Report().nouns(column) == nouns


def test_names_keep_their_words():
    outcome = Outcome("y", "y", False, unit="shop", units="shops", currency="EUR")
    kept = 'in "units", raw.units, `--unit` and one more unit of dose'
    assert outcome.reworded(f"Units: 3 units {kept}") == f"Shops: 3 shops {kept}"
    assert outcome.money("-5") == "-5 EUR"


@pytest.mark.parametrize("dialect", ["duckdb", "postgres", "spark"])
def test_a_nested_rule_is_told_case_by_case(dialect):
    given = findings([3])
    given.warehouse = SimpleNamespace(dialect=dialect, relations={})
    rule = """case when "x" <= -1.5 then case when "k" in ('it''s', 'b') then 'a' else 'c' end
        when "z" is null then 'c' when "m" then 'b' when "x" > 3 then 'b' else 'a' end"""
    assert rule_words(translate_text(rule, dialect), given).split("; otherwise, ") == [
        'if "x" is at most -1.5 and "k" is "it\'s" or "b", give "a"',
        'if "x" is at most -1.5, do not treat',
        'if "z" is missing, do not treat',
        'if "m" is true, give "b"',
        'if "x" is above 3, give "b"',
        'give "a"',
    ]


@pytest.mark.parametrize(
    ("sizes", "ends"),
    [
        ([100], [1]),
        ([35, 65], [0.35, 1]),
        ([30, 70], [0.3, 1]),
        ([32, 4, 64], [0.3, 0.4, 1]),
        ([1] * 100, np.arange(1, 11) / 10),
    ],
)
def test_tied_tenths_become_the_groups_that_exist(sizes, ends):
    scores = -np.repeat(np.arange(len(sizes)), sizes) - 1.0
    curve = [{"share": (place + 1) / 100, "score_threshold": score} for place, score in enumerate(scores)]
    tenths = [{"mean_score": x.mean(), "effect": x.mean(), "score_threshold": x[-1]} for x in scores.reshape(10, 10)]
    assert [group["end"] for group in distinct_groups(tenths, curve)] == pytest.approx(ends)


def test_without_a_model_the_effect_is_still_told():
    given = findings([3], checked=[check("training_units", "warn")], state="too_small")
    given._read["uplift_policy"] = []
    verdict = verdict_of(given)
    assert (verdict.state, verdict.answers[0].short) == ("too_small", "Yes.")
