"""One verdict: the list, the policy table, the terminal and the report say the same."""

import json
from html import unescape

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.projects import Shop, public_data, query, uplift
from uplift_engine.report.words import estimate


def counts(**events):
    """2,000 units in each arm, of which the given numbers convert."""
    rows = [(arm, int(unit < number)) for arm, number in events.items() for unit in range(2000)]
    return pd.DataFrame(rows, columns=["arm", "y"]).reset_index(names="id")


def experiment(table, **more):
    assignments = {"source": f"raw.{table}", "unit": "id", "arm": "arm", "control": "c"}
    return {"assignments": assignments, "outcome": {"column": "y"}, **more}


TABLES = {"gain": counts(c=200, a=300), "tie": counts(c=200, a=205), "fluke": counts(c=200, a=200, b=200, d=200, e=241)}
DEAR, CHEAP = {"value": 1, "cost": 0.2}, {"value": 100, "cost": 0.01}
# Each experiment, its evidence, its treated units, and how its headline begins.
SITUATIONS = {
    "clear": (experiment("gain"), "supported", 4000, 'Give "a" to everyone. A higher'),
    "harm": (experiment("gain", economics={"lower_is_better": True}), "none", 0, 'Do not roll out "a"'),
    "unpriced": (experiment("tie"), "none", 0, 'Treat nobody for now: the data cannot tell whether "a" would help'),
    "guess": (experiment("tie", economics=CHEAP), "best_guess", 4000, 'Give "a" to everyone. That is a best guess'),
    "strict": (experiment("tie", economics=CHEAP, policy={"require_proof": True}), "none", 0, "Treat nobody for now"),
    "unsure": (experiment("tie", economics={"value": 1, "cost": 0.01}), "none", 0, "Treat nobody for now"),
    "dear": (experiment("gain", economics=DEAR), "none", 0, 'Treat nobody: giving "a" to everyone loses money'),
    "lucky": (experiment("fluke"), "none", 0, "Treat nobody for now: the data cannot tell whether any of the arms"),
}


def assert_agreement(folder, printed):
    """For each ready experiment. A random share keeps whole units, so its row of the policies is only nearly it."""
    page = unescape((folder / "report.html").read_text())
    status = {each["experiment"]: each for each in json.loads(uplift("status", folder, "--json"))["experiments"]}
    for verdict in query(folder, "from uplift_verdict where state = 'ready'").to_dict("records"):
        name = verdict["experiment"]
        listed = query(folder, "from uplift_decisions where experiment = ?", name)
        picked = listed[listed.detail == "picked"]
        assert set(listed.policy) == {verdict["policy"]}
        totals = [verdict[column] for column in ("treated_units", "cost", "profit")]
        assert [len(picked), picked.cost.sum(), picked.expected_profit.sum()] == pytest.approx(totals, abs=1e-6)
        assert (verdict["evidence"] == "none") == picked.empty
        assert verdict["profit_low"] - 1e-9 <= verdict["profit"] <= verdict["profit_high"] + 1e-9

        policies = query(folder, "from uplift_policy where experiment = ?", name)
        row = policies.set_index("policy").loc[verdict["policy"]]
        assert policies.policy.is_unique
        columns = ["share_treated", "cost_per_unit", *(f"profit_per_unit{end}" for end in ("", "_low", "_high"))]
        slack = 1e-6 if row.kept_share == 1 else 0.1 * max(verdict["profit_high"] - verdict["profit_low"], totals[0])
        expected = [*totals, verdict["profit_low"], verdict["profit_high"]]
        assert list(row[columns] * row.audience_units) == pytest.approx(expected, abs=slack)

        assert status[name]["headline"] == verdict["headline"]
        whom, earns = (status[name]["answers"][place]["short"] for place in (2, 3))
        assert f"{len(picked):,}" in whom if len(picked) else whom == "Nobody."
        assert estimate(verdict, "profit")[0].lstrip("+") in earns if len(picked) else earns == "Nothing changes."
        for words in (verdict["headline"], whom, earns):
            assert words in page and words in " ".join(printed.split())


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    shop = Shop(tmp_path_factory.mktemp("verdicts"), {name: each[0] for name, each in SITUATIONS.items()}, **TABLES)
    return shop, uplift("build", shop.folder)


@pytest.mark.parametrize("name", SITUATIONS)
def test_each_situation_gets_its_verdict(built, name):
    _, evidence, treated, headline = SITUATIONS[name]
    verdict = built[0].query("from uplift_verdict where experiment = ?", name).iloc[0]
    assert (verdict.state, verdict.evidence, verdict.treated_units) == ("ready", evidence, treated)
    assert verdict.headline.startswith(headline)
    assert verdict.headline.endswith(f"A {'lower' if name == 'harm' else 'higher'} outcome counts as better.")


def test_all_that_tell_of_a_decision_agree(built):
    assert_agreement(built[0].folder, built[1])


def customers(units, seed, lean=0.2):
    rng = np.random.default_rng(seed)
    x, arm = rng.random(units), rng.choice(["c", "call", "mail"], units)
    chance = 0.3 + (arm == "call") * lean * (2 * x - 0.6) + (arm == "mail") * 0.04
    table = pd.DataFrame({"id": range(units), "x": x, "arm": arm, "y": (rng.random(units) < chance).astype(int)})
    return table.assign(worth=rng.uniform(5, 15, units), opted_in=rng.random(units) < 0.6)


COLUMNS = {
    "features": [{"static": True, "columns": ["x"]}],
    "attributes": [{"static": True, "columns": ["worth", "opted_in"]}],
    "learners": ["auto"],
}
ECONOMICS = st.fixed_dictionaries(
    {
        "value": st.sampled_from([10, "worth"]),
        "cost": st.sampled_from([0.1, {"call": 1, "mail": {"on_conversion": 1}}]),
    },
    optional={
        "budget": st.sampled_from([30, 400]),
        "max_share": st.just(0.3),
        "eligible": st.just("opted_in"),
        "lower_is_better": st.just(False),
    },
)
FOLLOWED = st.sampled_from(["recommended", "recommended", "tree", "rule:mine"])
DECLARATIONS = st.fixed_dictionaries(
    {"policy": FOLLOWED.map(lambda name: {"follow": name, "rules": {"mine": "case when x > 0.5 then 'call' end"}})},
    optional={
        "economics": ECONOMICS,
        "audience": st.just({"source": "raw.audience", "unit": "id"}),
        "split": st.just({"holdout": 0.4}),
        "learners": st.just([]),
    },
).filter(lambda declared: "learners" not in declared or declared["policy"]["follow"] != "tree")


@pytest.mark.slow
@settings(max_examples=4, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck), phases=["generate"])
@given(st.lists(DECLARATIONS, min_size=4, max_size=4), st.integers(0, 99), st.sampled_from([0.3, 0.05]))
def test_any_declaration_gives_one_verdict(tmp_path_factory, declarations, seed, lean):
    experiments = {f"e{number}": experiment("units", **COLUMNS | each) for number, each in enumerate(declarations)}
    audience = customers(1500, seed + 100).assign(x=lambda table: table.x**0.5)
    shop = Shop(tmp_path_factory.mktemp("any"), experiments, units=customers(4000, seed, lean), audience=audience)
    printed = uplift("build", shop.folder)
    assert set(shop.query("from uplift_verdict").state) == {"ready"}
    assert_agreement(shop.folder, printed)


def analyze(file, folder, *options):
    uplift("analyze", file, "--dir", folder, *options)
    return query(folder, "from uplift_verdict").iloc[0]


@pytest.mark.slow
def test_a_files_audience_is_listed_and_no_unit_is_judged_by_its_own_outcome(tmp_path):
    units = customers(3000, 0, lean=0.5).query("arm != 'mail'").assign(stayed=lambda table: 1 - table.y)
    changed = units.assign(stayed=units.stayed.where(units.id != units.id.iloc[0], 1 - units.stayed))
    audience = customers(500, 1)[["id", "x"]].assign(id=lambda table: "new " + table.id.astype(str))
    audience.to_csv(tmp_path / "audience.csv", index=False)
    options = ["--unit", "id", "--arm", "arm", "--control", "c", "--outcome", "stayed", "--features", "x"]
    options += ["--segments", "opted_in", "--lower-is-better", "--value", 10, "--cost", 2]
    scores = []
    for table in (units, changed):
        table.to_csv(tmp_path / "units.csv", index=False)
        verdict = analyze(tmp_path / "units.csv", tmp_path / "out", *options, "--audience", tmp_path / "audience.csv")
        scores.append(
            query(tmp_path / "out", "from uplift_scores where split = 'holdout' order by model, unit_id::int")
        )

    is_own = scores[0].unit_id == str(units.id.iloc[0])
    assert len(scores[0]) == 2 * len(units)
    for column in ("uplift", "outcome_control", "outcome_treated"):
        assert scores[0][column][is_own].equals(scores[1][column][is_own])
    assert (scores[0].uplift != scores[1].uplift).mean() > 0.5

    picked = query(tmp_path / "out", "from uplift_decisions where detail = 'picked'").unit_id
    truth = (10 * (audience.x - 0.3) - 2)[audience.id.isin(picked)]
    assert verdict.is_lower_better and verdict.decided_units == 500
    assert verdict.profit_low < truth.sum() < verdict.profit_high
    assert truth.sum() > 0.9 * (10 * (audience.x - 0.3) - 2).clip(0).sum()
    ends = query(tmp_path / "out", "select lift, lift_adjusted from uplift_gain_curve where share = 1").to_numpy()
    average = query(tmp_path / "out", "select effect, effect_adjusted from uplift_average_effects").to_numpy()
    assert ends == pytest.approx(np.repeat(average, 2, axis=0))


PUBLIC = {
    "starbucks": (
        "starbucks.csv.gz",
        "--unit ID --arm Promotion --control No --outcome purchase --value 10 --cost 0.15 "
        "--features V1,V2,V3,V4,V5,V6,V7",
        lambda verdict: verdict.policy == "targeted" and 0.3 < verdict.treated_units / verdict.decided_units < 0.55,
    ),
    "esti": (
        "esti.csv.gz",
        "--arm w --control 0 --outcome y --value 1 --cost 0.2",
        lambda verdict: verdict.treated_units > 0,
    ),
    "thornton": (
        "thornton_hiv.csv.gz",
        "--dose tinc --outcome got --features age,distvct --value 5 --cost 1",
        lambda verdict: verdict.treated_units == verdict.decided_units,
    ),
    "actg": (
        "actg175.csv.gz",
        "--unit pidnum --arm arms --control 0 --outcome cens --lower-is-better",
        lambda verdict: verdict.evidence == "supported",
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", PUBLIC)
def test_real_experiments_get_their_lists(tmp_path, name):
    file, options, is_right = PUBLIC[name]
    assert is_right(analyze(public_data(file), tmp_path, *options.split()))
