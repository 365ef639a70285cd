"""One project holds an experiment for each way to go wrong, and one run meets them all."""

import hashlib

import numpy as np
import pandas as pd
import pytest

from tests.support.projects import Shop, public_data

UNITS = 4000
HALVES = {"a": 0.5, "b": 0.5}
AWKWARD = 'it\'s \\ {{ 1 + 1 }} {% endmacro %} "é"'


def log():
    rng = np.random.default_rng(1)
    ids = np.arange(UNITS)
    arm = rng.choice(["a", "b"], UNITS)
    region = rng.choice(["north", "south"], UNITS)
    chance = np.where(region == "north", 0.8, 0.3)
    by_region = np.where(rng.random(UNITS) < chance, "b", "a")
    return pd.DataFrame(
        {
            "id": ids,
            "at": pd.Timestamp("2026-01-01"),
            "arm": arm,
            "spelled": np.where(ids % 7 == 0, np.char.add(np.char.upper(arm.astype(str)), " "), arm),
            "misspelt": np.where(ids < 3, "b.", arm),
            "numbered": np.where(arm == "a", 1.0, 2.0),
            "flagged": arm == "b",
            "awkward": np.where(arm == "a", "a", AWKWARD),
            "three": rng.choice(["a", "b", "c"], UNITS),
            "region": region,
            "by_region": by_region,
            "chance_of_b": chance,
            "chance_received": np.where(by_region == "b", chance, 1 - chance),
            "store": ids // 100,
            "by_store": np.where(ids // 100 % 2 == 0, "a", "b"),
            "store_size": rng.normal(size=UNITS // 100).repeat(100),
            "clicked": (arm == "b") & (rng.random(UNITS) < 0.1),
            "select": rng.normal(size=UNITS),
            "split": rng.normal(size=UNITS),
            'größe "x"': rng.normal(size=UNITS),
            "y": (y := rng.integers(0, 2, UNITS)),
            "lost_in_b": np.where((arm == "b") & (ids % 5 == 0), np.nan, y),
            "few_lost_in_b": np.where((arm == "b") & (ids % 30 == 0), np.nan, y),
            "lost_in_north": np.where((region == "north") & (ids % 2 == 0), np.nan, y),
            "lost_by_store": np.where(np.isin(ids // 100, (0, 2, 4, 5)), np.nan, y),
            "placeholder": np.where(ids < 100, 0, ids),
        }
    )


def experiment(features=(), more=None, **assignments):
    return {
        "assignments": {"source": "raw.log", "unit": "id", "arm": "arm", "at": "at", "control": "a"} | assignments,
        "outcome": {"column": "y"},
        "features": [{"static": True, "columns": list(features)}] if features else [],
        "learners": [],
    } | (more or {})


def from_events(table="orders", until="2026-02-01", window=7):
    outcome = {"source": f"raw.{table}", "unit": "id", "at": "at", "measure": "count", "window_days": window}
    return {"outcome": outcome, "observed_until": until}


def outcome(column):
    return {"outcome": {"column": column}}


def snapshot(table):
    return {"features": [{"source": f"raw.{table}", "unit": "id", "valid_from": "at", "columns": ["y"]}]}


REGIONS = {"north": {"a": 0.2, "b": 0.8}, "south": {"a": 0.7, "b": 0.3}}
PASSING = {
    "repeats": experiment(source="raw.repeats", shares=HALVES),
    "spelled": experiment(arm="spelled"),
    "planned_small": experiment(arm="misspelt", shares={"a": 0.5, "b": 0.499, "b.": 0.001}),
    "nan_arm": experiment(source="raw.nans", control=1),
    "numbered": experiment(arm="numbered", control=1),
    "flagged": experiment(arm="flagged", control=False, shares={True: 0.5, False: 0.5}),
    "awkward": experiment(["select", "split", 'größe "x"'], arm="awkward", shares={"a": 0.5, AWKWARD: 0.5}),
    "strata": experiment(["region"], arm="by_region", strata="region", stratum_shares=REGIONS),
    "seen_strata": experiment(["region"], arm="by_region", strata="region"),
    "logged": experiment(["region"], arm="by_region", probability="chance_received"),
    "clusters": experiment(["store_size"], arm="by_store", cluster="store", shares=HALVES),
    "waived": experiment(["clicked"], {"waive": {"feature_balance": "known and harmless"}}),
    "weekly": experiment(more=from_events() | {"split": {"holdout_from_round": 2}}, source="raw.weekly", round="week"),
    "waived_loss": experiment(more=outcome("lost_in_b") | {"waive": {"equal_loss": "a survey"}}),
    "small_loss": experiment(more=outcome("few_lost_in_b")),
    "loss_by_stratum": experiment(more=outcome("lost_in_north"), arm="by_region", strata="region"),
    "loss_by_cluster": experiment(more=outcome("lost_by_store"), arm="by_store", cluster="store"),
    "waiting": experiment(more=from_events(until="2026-01-03")),
}
FAILING = {
    "conflicts": (experiment(source="raw.weekly"), "one_arm_per_unit", "assignments.round"),
    "mismatch": (experiment(shares={"a": 0.45, "b": 0.55}), "sample_ratio", "planned 45%"),
    "unknown": (experiment(arm="three", shares=HALVES), "known_arms", 'Unknown arm "c"'),
    "misspelt": (experiment(arm="misspelt"), "known_arms", '"b." has only 3 units, as a misspelt name would. Mend it'),
    "placeholder": (experiment(unit="placeholder", at=None), "distinct_ids", "100 differing rows share only 1 id"),
    "loss": (experiment(more=outcome("lost_in_b")), "equal_loss", 'of "b" and 0% of the control'),
    "no_control": (experiment(control="z"), "known_arms", 'control "z"'),
    "many_arms": (experiment(arm="id", control=0), "known_arms", "more than 100"),
    "wrong_chance": (
        experiment(arm="by_region", probability="chance_of_b"),
        "sample_ratio",
        "arm that the unit received",
    ),
    "lone_arm": (experiment(arm="by_store", strata="store"), "arms_in_every_stratum", "An arm is absent"),
    "leak": (experiment(["select", "clicked"]), "feature_balance", '"clicked"'),
    "varied": (experiment(["region"], arm="by_region"), "feature_balance", '"region"'),
    "own_roles": (experiment(["id", "arm", "y"]), "feature_roles", '"id", "arm", "y"'),
    "no_rows": (experiment(at=None, where="1 = 0"), "logged_units", "0 rows of raw.log"),
    "one_arm": (experiment(where="arm = 'a'"), "known_arms", "needs a treated arm"),
    "late_snapshot": (experiment(more=snapshot("orders")), "feature_coverage", "begin after"),
    "other_ids": (experiment(more=snapshot("strangers")), "feature_coverage", "No id in"),
    "other_buyers": (experiment(more=from_events("strangers")), "outcome_varies", "No id in"),
    "future": (experiment(more=from_events(until="2999-01-01")), "observed_until", "in the future"),
    "overlap": (
        experiment(more=from_events(window=8), source="raw.weekly", round="week"),
        "separate_windows",
        "Shorten",
    ),
}
MISDECLARED = experiment(["nope", "at"], {"outcome": {"column": "region"}}, at="arm")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    units = log()
    later = units.assign(at=pd.Timestamp("2026-01-08"))
    shop = Shop(
        tmp_path_factory.mktemp("checks"),
        PASSING | {name: case[0] for name, case in FAILING.items()} | {"misdeclared": MISDECLARED},
        log=units,
        nans="select * replace (if(id < 25, 'nan'::double, numbered) as arm) from raw.log",
        repeats=pd.concat([later[:500], later[500:530].assign(arm=np.where(later.flagged[500:530], "a", "b")), units]),
        weekly=pd.concat([units.assign(week=1), later.assign(week=2, arm=units.arm.to_numpy()[::-1])]),
        orders=pd.concat(units[units.y == 1].assign(at=pd.Timestamp(day)) for day in ("2026-01-02", "2026-01-09")),
        strangers=units.assign(id="00" + units.id.astype(str), at=pd.Timestamp("2025-01-01")),
    )
    return shop, shop.failure("--select", *(f"+{name}_frame" for name in [*PASSING, *FAILING, "misdeclared"]))


@pytest.fixture
def shop(built):
    return built[0]


@pytest.mark.parametrize("name", FAILING)
def test_a_fault_stops_its_experiment_and_is_named(built, name):
    shop, message = built
    _, check, words = FAILING[name]
    failed = shop.checks(name).query("status == 'fail'")
    assert words in failed.detail[check]
    assert failed.detail[check] in message
    assert shop.query("from information_schema.tables where table_name = ?", f"{name}_frame").empty


@pytest.mark.parametrize("name", sorted(PASSING.keys() - {"waiting"}))
def test_a_sound_experiment_is_built_beside_failing_ones(shop, name):
    assert len(shop.query(f"from {name}_frame")) >= (0.7 * UNITS if "loss" in name else UNITS - 30)


def test_a_small_gap_in_loss_warns_and_one_that_the_design_explains_passes(shop):
    statuses = [shop.checks(name).status["equal_loss"] for name in ("small_loss", "loss_by_stratum", "loss_by_cluster")]
    assert statuses == ["warn", "pass", "pass"]


def test_missing_columns_and_wrong_types_are_reported_together(built):
    for words in ('no column "nope"', '"at" of raw.log is timestamp', '"region" of raw.log', '"arm" of raw.log'):
        assert words in built[1]


def test_the_first_assignment_counts_and_units_in_two_arms_are_counted(shop):
    frame = shop.query("from repeats_frame")
    assert sorted(frame.unit_id) == [*range(500), *range(530, UNITS)]
    assert set(frame.assigned_at) == {pd.Timestamp("2026-01-01")}
    assert shop.checks("repeats").loc["one_arm_per_unit", ["status", "units"]].tolist() == ["warn", 30]


@pytest.mark.parametrize(
    ("name", "arms"),
    [
        ("spelled", {"a", "b"}),
        ("nan_arm", {"1", "2"}),
        ("numbered", {"1", "2"}),
        ("flagged", {"true", "false"}),
        ("awkward", {"a", AWKWARD}),
    ],
)
def test_arms_are_labelled_as_text(shop, name, arms):
    assert set(shop.query(f"from {name}_frame").arm) == arms


def test_features_keep_their_names_unless_the_frame_needs_them(shop):
    assert list(shop.query("from awkward_frame").columns[-3:]) == ["select", "split_feature", 'größe "x"']


@pytest.mark.parametrize(("name", "tolerance"), [("strata", 1e-12), ("logged", 1e-12), ("seen_strata", 0.03)])
def test_the_frame_carries_the_design(shop, name, tolerance):
    frame, units = shop.query(f"from {name}_frame order by unit_id"), log()
    np.testing.assert_allclose(frame.probability, units.chance_received, atol=tolerance)
    np.testing.assert_allclose(
        frame.transformed_outcome, np.where(frame.arm == "b", 1, -1) * units.y / frame.probability
    )


def test_split_and_fold_come_from_the_hash_of_the_id(shop):
    frame = shop.query("from spelled_frame")
    hashes = np.array([int(hashlib.md5(f"split:0:{unit}".encode()).hexdigest()[:8], 16) for unit in frame.unit_id])
    assert (frame.split == np.where(hashes / 2**32 < 0.3, "holdout", "train")).all()
    assert (frame.fold == hashes % 5).all()


def test_clusters_and_recurring_units_stay_together(shop):
    assert shop.query("from clusters_frame").groupby("cluster_id")[["split", "fold"]].nunique().max().max() == 1
    weekly = shop.query("from weekly_frame")
    assert weekly.groupby("unit_id")[["fold", "cluster_id"]].nunique().max().max() == 1
    assert set(zip(weekly["round"], weekly.split, strict=True)) == {("1", "train"), ("2", "holdout")}


def test_a_waived_check_warns_with_its_reason(shop):
    waived = shop.checks("waived").loc["feature_balance"]
    assert waived.status == "warn"
    assert "known and harmless" in waived.detail


def test_an_experiment_without_a_closed_window_is_pending(shop):
    assert shop.checks("waiting").status["outcome_observed"] == "pending"
    assert shop.query("from waiting_frame").empty


def test_public_experiments(tmp_path):
    def on(table, arm, control, outcome, features):
        assignments = {"source": f"raw.{table}", "unit": "id", "arm": arm, "control": control}
        declared = {"assignments": assignments, "outcome": {"column": outcome}, "learners": []}
        return declared | {"features": [{"static": True, "columns": features}]}

    true_features = ["recency", "history", "mens", "womens", "zip_code", "newbie", "channel"]
    experiments = {
        leak or "hillstrom": on("hillstrom", "segment", "No E-Mail", "spend", true_features + [leak] * bool(leak))
        for leak in ("", "visit", "conversion")
    }
    experiments["voters"] = on(
        "voters", "messages", "Control", "primary2006", ["sex", "yearofbirth", "primary2004", "hhsize"]
    )
    experiments["pages"] = experiment(
        more={"outcome": {"column": "converted"}},
        source="raw.pages",
        unit="user_id",
        arm="group",
        at="timestamp",
        control="control",
    )
    files = {"hillstrom": "hillstrom.csv", "voters": "social_pressure.csv.gz", "pages": "ab_data.csv.gz"}
    tables = {name: f"select row_number() over () as id, * from '{public_data(file)}'" for name, file in files.items()}
    shop = Shop(tmp_path, experiments, **tables)
    message = shop.failure("--select", *(f"+{name}_frame" for name in experiments), "uplift_checks", "uplift_offenders")

    assert '"visit" averages' in message
    assert '"conversion" averages' in message
    assert set(shop.query("from uplift_checks where status = 'fail'").experiment) == {"visit", "conversion"}
    assert "1,895 units seen in two arms" in shop.checks("pages").detail["one_arm_per_unit"]
    assert len(shop.query("from uplift_offenders where experiment = 'pages'")) == 1895
    assert len(shop.query("from pages_frame")) == 290_584 - 1895
