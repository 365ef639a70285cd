"""Limits by group, by arm and on another outcome, against HiGHS's optimum for the whole programme."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.optimize import linprog

import uplift_engine
from benchmarks.outcome_worlds import ROLES, calls
from tests.support.projects import in_memory
from uplift_engine import UpliftError

ARMS = {"mail": 0.2, "coupon": 0.6, "call": 1.5}
COUNTRIES = ["DE", "FR", "IT", "it's"]


def shop(units, seed):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame({"id": np.arange(units), "x": rng.random(units), "z": rng.random(units)})
    rows = rows.assign(
        country=rng.choice(COUNTRIES, units), fee=rng.uniform(1, 2, units), arm=rng.choice(["none", *ARMS], units)
    )
    effect = rows.arm.map({"none": 0, "mail": 0.15, "coupon": 0.3, "call": 0.6}) * np.where(
        rows.arm == "coupon", rows.z, rows.x
    )
    return rows.assign(y=effect + rng.normal(0, 0.2, units))


def declared(features=("x", "z"), **economics):
    return {
        "assignments": {"source": "raw.log", "unit": "id", "arm": "arm", "control": "none"},
        "outcome": {"column": "y"},
        "features": [{"static": True, "columns": list(features)}] if features else [],
        "attributes": [{"static": True, "columns": ["country", "fee"]}],
        "learners": ["linear"],
        "clan": [],
        "policy": {"tree_depth": 0},
        "economics": {"value": 10, "cost": ARMS | {"call": "fee"}, **economics},
    }


def random_limits(units, seed):
    rng = np.random.default_rng(seed)
    limits = [
        {"by": "country", "budget": {name: float(rng.uniform(0.02, 0.2) * units) for name in COUNTRIES[1:]}},
        {"arm": "coupon", "max_count": int(rng.uniform(0.02, 0.2) * units)},
        {"by": "country", "arm": "call", "max_count": int(rng.uniform(0.005, 0.04) * units)},
    ]
    overall = {"budget": float(rng.uniform(0.15, 0.5) * units), "max_share": float(rng.uniform(0.3, 0.8))}
    return {"limits": limits[: 3 - seed % 2], **overall}


def constraints(options, economics, units):
    """Each limit's name and level, what every option uses of it, and its bound."""
    yield ("budget", ""), options.cost, economics["budget"]
    yield ("max_count", ""), options.cost * 0 + 1, economics["max_share"] * units
    for limit in economics["limits"]:
        kind = "budget" if "budget" in limit else "max_count"
        name = kind + "".join(f" {word} {limit[key]}" for key, word in (("arm", "of"), ("by", "by")) if key in limit)
        amount = (options.cost if kind == "budget" else options.cost * 0 + 1) * (
            options.arm == limit.get("arm", options.arm)
        )
        bounds = (
            limit[kind]
            if isinstance(limit[kind], dict)
            else dict.fromkeys(COUNTRIES if "by" in limit else [""], limit[kind])
        )
        for level, bound in bounds.items():
            yield (name, level), amount * ((options.country == level) if level else 1), bound


@pytest.fixture(scope="module", params=[(6_000, 0), (6_000, 1), pytest.param((40_000, 2), marks=pytest.mark.slow)])
def allocated(request):
    units, seed = request.param
    rows, economics = shop(units, seed), random_limits(units, seed)
    result = in_memory(declared(**economics), log=rows)
    options = result.findings.warehouse.query("select unit, arm, gain, cost from test_options").to_pandas()
    options = options.assign(country=rows.country.to_numpy()[options.unit])
    names, usage, bounds = zip(*constraints(options, economics, units), strict=True)
    one_each = sparse.csr_array((np.ones(len(options)), (options.unit, options.index)), shape=(units, len(options)))
    best = linprog(
        -options.gain, A_ub=sparse.vstack([np.array(usage), one_each]), b_ub=[*bounds, *[1] * units], method="highs-ipm"
    )
    decisions = result.decisions().to_pandas()
    is_picked = options.arm == decisions.action.to_numpy()[options.unit]
    expected = pd.DataFrame({"bound": bounds, "used": np.array(usage) @ is_picked}, pd.MultiIndex.from_tuples(names))
    return result, decisions, expected.assign(shadow_price=-best.ineqlin.marginals[: len(names)]), -best.fun


def test_no_limit_is_passed_and_the_profit_is_near_the_optimum(allocated):
    result, decisions, limits, optimum = allocated
    print(decisions.expected_profit.sum() / optimum)
    assert (limits.used <= limits.bound * (1 + 1e-9)).all()
    assert result.verdict()["profit"][0].as_py() == pytest.approx(decisions.expected_profit.sum())
    assert decisions.expected_profit.sum() > 0.995 * optimum


def test_each_limit_has_its_use_and_its_shadow_price(allocated):
    result, _, expected, _ = allocated
    found = result.table("limits").to_pandas().fillna({"level": ""}).set_index(["name", "level"]).loc[expected.index]
    assert found[["bound", "used"]].to_numpy() == pytest.approx(expected[["bound", "used"]].to_numpy())
    assert found.shadow_price.to_numpy() == pytest.approx(expected.shadow_price.to_numpy(), abs=0.05)


def test_the_detail_names_a_limit_that_binds(allocated):
    _, decisions, limits, _ = allocated
    full = limits[limits.used > 0.97 * limits.bound].index
    named = set(decisions.detail[decisions.detail.str.startswith("over_limit: ")])
    assert named
    assert named <= {f"over_limit: {name}" + f" = {level}" * bool(level) for name, level in full}


def test_one_budget_has_a_shadow_price_too():
    rows = shop(4_000, 0)
    results = [in_memory(declared(budget=budget), log=rows) for budget in (800, 820)]
    more = np.diff([result.verdict()["profit"][0].as_py() for result in results])[0] / 20
    assert results[0].table("limits")["shadow_price"].to_pylist() == pytest.approx([more], rel=0.1)


def test_without_a_model_a_blanket_rule_keeps_to_the_limits():
    rows = shop(4_000, 0)
    result = in_memory(declared((), limits=[{"by": "country", "max_count": {"de": 100}}]), log=rows)
    decisions = result.decisions().to_pandas()
    picked = (decisions.detail == "picked").groupby(rows.country).sum()
    assert (picked["DE"], picked["FR"]) == (100, (rows.country == "FR").sum())
    assert set(decisions.detail) == {"picked", "over_limit: max_count by country = de"}
    assert result.verdict()["policy"][0].as_py().startswith("random:")


@pytest.mark.parametrize(
    ("limit", "message"),
    [
        ({"arm": "cupon", "max_count": 5}, 'the arm "cupon"'),
        ({"by": "country", "budget": {"GB": 5}}, '"GB", which no unit has as its country'),
        ({"by": "town", "budget": 5}, "town is not known before assignment"),
    ],
)
def test_a_misspelt_limit_is_refused(limit, message):
    with pytest.raises(UpliftError, match=message):
        in_memory(declared((), limits=[limit]), log=shop(1_000, 0))


def test_a_guardrail_spares_those_whom_the_treatment_drives_off():
    rows = calls(30_000)
    others = {"left": {"max_increase": 400}}
    result = uplift_engine.analyze(
        rows, outcome="bought", **ROLES, value=40, cost=1, other_outcomes=others, learners=["auto"]
    )
    picked = result.decisions().to_pandas().detail == "picked"
    [limit] = result.table("limits").to_pylist()
    assert 100 < rows.drives_off[picked].sum() < 400 == limit["bound"]
    assert picked[(rows.z < 0.5) & (rows.x > 0.4)].mean() > 0.9
    assert limit["shadow_price"] > 0


def test_beside_a_budget_the_guardrails_outcome_is_measured_on_units_like_the_lists():
    rows = calls(20_000)
    economics = {"value": 40, "cost": 1, "budget": 6_000, "other_outcomes": {"left": {"max_increase": 200}}}
    result = uplift_engine.analyze(rows, outcome="bought", **ROLES, **economics, learners=["linear"])
    harm = rows.drives_off[result.decisions().to_pandas().detail == "picked"].sum()
    [found] = result.table("policy_outcomes").to_pandas().query("policy == 'list'").itertuples()
    assert found.effect_low < harm < min(found.effect_high, 200)
