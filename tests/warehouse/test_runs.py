"""What a nightly `dbt run` does, and what it leaves alone. The tests share one project and run in order."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.projects import Shop

UNITS = 3000
START = pd.Timestamp("2026-01-05")
ONE_OFF = ("--select", "+once_scores")


def experiment(table, until="2026-02-01", **assignments):
    return {
        "assignments": {"source": f"raw.{table}", "unit": "id", "arm": "arm", "at": "at", "control": "a"} | assignments,
        "outcome": {"source": "raw.orders", "unit": "id", "at": "at", "measure": "any", "window_days": 7},
        "observed_until": until,
        "features": [{"source": "raw.people", "unit": "id", "static": True, "columns": ["x"]}],
        "learners": ["auto", "t"],
    }


EXPERIMENTS = {
    "once": experiment("log") | {"audience": {"source": "raw.people", "unit": "id"}, "split": {"holdout": 0.3}},
    "weekly": experiment("weekly", round="week", shares={"a": 0.5, "b": 0.5})
    | {"retrain": "manual", "learners": ["t"]},
    "waiting": experiment("log", until="2026-01-06"),
}
RNG = np.random.default_rng(0)
PEOPLE = pd.DataFrame({"id": range(UNITS), "x": RNG.random(UNITS)})
LOG = PEOPLE[["id"]].assign(arm=RNG.choice(["a", "b"], UNITS), at=START)
WEEKLY = pd.concat(
    [LOG.assign(week=1), LOG.assign(week=2, arm=RNG.permutation(LOG.arm), at=START + pd.Timedelta(days=7))]
)
ORDERS = LOG[RNG.random(UNITS) < 0.1 + 0.5 * PEOPLE.x * (LOG.arm == "b")].assign(at=START + pd.Timedelta(days=1))
ORDERS = pd.concat([ORDERS, ORDERS.assign(at=START + pd.Timedelta(days=8))])


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    return Shop(folder, EXPERIMENTS, people=PEOPLE, log=LOG, weekly=WEEKLY, orders=ORDERS).run()


def versions(shop, name="once"):
    return shop.query(f"select distinct model_version from {name}_model order by 1").model_version.tolist()


def scores(shop):
    return shop.query("select model, unit_id, split, uplift from once_scores order by all")


def test_a_weekly_campaign_runs_beside_a_one_off_and_a_pending_one(shop):
    effects = shop.query("from uplift_average_effects").set_index("experiment")
    assert (effects.n_treated + effects.n_control).to_dict() == {"once": UNITS, "weekly": 2 * UNITS}
    assert set(shop.query("from uplift_checks where status = 'pending'").experiment) == {"waiting"}
    for view in ("scores", "gain_curve", "bucket_effects", "metrics", "policy", "decisions"):
        assert set(shop.query(f"select distinct experiment from uplift_{view}").experiment) == {"once", "weekly"}
    assert set(shop.query("from uplift_scores where experiment = 'once'").split) == {"train", "holdout", "audience"}
    assert set(shop.query("from uplift_scores where experiment = 'weekly'").split) == {"holdout"}


@settings(max_examples=3, derandomize=True, deadline=None, database=None)
@given(seed=st.integers(0, 2**16), rate=st.sampled_from([0.0, 0.5, 1.0]))
def test_holdout_outcomes_change_no_model_and_no_score(shop, seed, rate):
    before = scores(shop)
    held_out = LOG.id.isin(shop.query("from once_frame where split = 'holdout'").unit_id)
    invented = LOG[held_out].sample(frac=rate, random_state=seed)
    orders = pd.concat([ORDERS[~held_out[ORDERS.index]], invented]).sample(frac=1, random_state=seed)
    shop.load(orders=orders, log=LOG.sample(frac=1, random_state=seed))
    shop.run(*ONE_OFF, "--vars", "uplift_retrain: once")

    assert shop.query("from once_frame where split = 'holdout'").outcome.sum() == len(invented)
    assert len(versions(shop)) > 1
    assert len(shop.query("select distinct model, artifact from once_model")) == 2
    pd.testing.assert_frame_equal(scores(shop), before, check_exact=True)


def test_unchanged_rows_do_not_retrain_and_models_survive_a_full_refresh(shop):
    before = versions(shop)
    assert versions(shop.run(*ONE_OFF, "--full-refresh")) == before


def test_new_training_rows_retrain_unless_that_is_manual(shop):
    before = versions(shop)
    shop.load(orders=ORDERS[100:])
    shop.run(*ONE_OFF, "+weekly_model")
    assert versions(shop) == [*before, before[-1] + 1]
    assert versions(shop, "weekly") == [1]
    assert set(shop.query("from once_scores").model_version) == {before[-1] + 1}


def test_a_guard_empties_the_frame_keeps_the_scores_and_shows_its_offenders(shop):
    before = scores(shop)
    shop.load(log=pd.concat([LOG, LOG[:100].assign(arm=np.where(LOG.arm[:100] == "a", "b", "a"))]))
    assert "100 units seen in two arms" in shop.failure(*ONE_OFF)
    assert shop.query("from once_frame").empty
    pd.testing.assert_frame_equal(scores(shop), before)
    assert (
        shop.query("from uplift_checks where experiment = 'once' and status = 'fail'").check_name.item()
        == "one_arm_per_unit"
    )
    assert len(shop.query("from uplift_offenders where experiment = 'once' and check_name = 'one_arm_per_unit'")) == 100
    shop.load(log=LOG)


def test_an_empty_run_succeeds_and_stores_nothing(shop):
    before = versions(shop)
    shop.run("--empty", "--vars", "uplift_retrain: true")
    assert versions(shop) == before


def test_an_edited_declaration_asks_for_a_sync_and_new_economics_do_not_retrain(shop):
    before, settings_file = versions(shop), shop.folder / "dbt_project.yml"
    original = settings_file.read_text()
    settings_file.write_text(original.replace("window_days: 7", "window_days: 6"))
    assert "Run `uplift sync`" in shop.failure("--select", "once_spec")
    settings_file.write_text(original)

    shop.declare({"once": EXPERIMENTS["once"] | {"economics": {"value": 3}}, "weekly": {"enabled": False}})
    assert versions(shop.run(*ONE_OFF, "uplift_checks")) == before
    assert set(shop.query("from uplift_checks").experiment) == {"once"}
    assert versions(shop, "weekly") == [1]


@pytest.mark.slow
@pytest.mark.parametrize("command", [["compile"], ["docs", "generate"], ["run", "--empty"], ["build"]])
def test_dbt_commands_work_on_a_project_that_was_never_built(tmp_path, command):
    Shop(tmp_path, EXPERIMENTS, people=PEOPLE, log=LOG, weekly=WEEKLY, orders=ORDERS)
    done = subprocess.run(
        [sys.executable, "-m", "dbt.cli.main", *command], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-3000:]
    assert "[WARNING]" not in done.stdout
