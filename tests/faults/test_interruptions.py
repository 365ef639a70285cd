"""Kills, a full disk and a second process lose nothing, and the next run gives the same result.

The tests share one project, and each meets whatever the one before left behind.
"""

import copy
import json
import os
import random
import re
import shutil
import subprocess
from signal import SIGINT, SIGKILL

import duckdb
import pandas as pd
import pyarrow.parquet as pq
import pytest

from tests.faults.processes import Command, Kill
from tests.faults.stored_campaign import UNITS, damaged_stores, read, stored_shop
from uplift_engine.report.findings import read_experiments

pytestmark = pytest.mark.slow

SEED = 0
MODELS_VIEWS = [
    f"uplift_{name}" for name in ("scores", "gain_curve", "metrics", "gates", "clan", "policy", "spend_curve")
]
RESULTS = [*MODELS_VIEWS, "uplift_decisions"]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    shop = stored_shop(tmp_path_factory.mktemp("interrupted"), learners=["t"])
    succeed("build", shop.folder)
    shop.build_steps = succeed("build", shop.folder, "--retrain").steps
    shop.results = results(shop)
    return shop


def succeed(*arguments):
    ended = Command(*arguments).wait()
    assert ended.code == 0, ended.printed
    return ended


def kill(point, *arguments):
    """Up to its death, the command must have got past what earlier kills left. It may also end just in time."""
    ended = Command(*arguments, kill=point).wait()
    assert ended.code in (-SIGKILL, 0) and "Error" not in ended.printed, (point, ended.printed)
    return ended


def random_points(steps, count):
    draws = random.Random(SEED)
    return [Kill(draws.randrange(len(steps)), draws.choice([0, 0.01 * draws.random()])) for _ in range(count)]


def results(shop):
    return {
        view: read(shop, f"select * exclude (model_version, built_at) from {view} order by all") for view in RESULTS
    }


def assert_the_next_build_gives_the_same(shop):
    succeed("build", shop.folder)
    for view, rows in results(shop).items():
        pd.testing.assert_frame_equal(rows, shop.results[view], obj=view)
    assert not damaged_stores(shop)
    assert len(read(shop, "select model_version from mail_model group by 1 having count(*) > 1")) == 0


def assert_nothing_is_mixed_unannounced(shop):
    def stamps(*relations, column="built_at"):
        return set(read(shop, " union ".join(f"select {column} from {name}" for name in relations))[column])

    with read_experiments(shop.project) as [findings]:
        state = findings.state
    listed = stamps("uplift_decisions")
    assert listed <= stamps("mail_spec")
    is_whole = listed and len(stamps("mail_spec", "mail_verdict", "uplift_confirmation", *RESULTS)) == 1
    assert state == ("ready" if is_whole else "unfinished")
    # A view over two tables has rows only where both are of the same model.
    for view, table in [
        ("uplift_gates where sorted_group = 'top_less_bottom'", "mail_evaluation"),
        ("uplift_drift", "mail_audience_scores"),
    ]:
        assert stamps(view, column="model_version") <= stamps(table, column="model_version"), view


def test_a_build_killed_at_random_points(shop):
    for number, point in enumerate(random_points(shop.build_steps, 10), start=1):
        kill(point, "build", shop.folder, "--retrain")
        assert not damaged_stores(shop)
        assert_nothing_is_mixed_unannounced(shop)
        if number % 5 == 0:
            assert_the_next_build_gives_the_same(shop)


def test_a_build_killed_as_a_python_models_table_is_replaced_leaves_one(shop):
    steps = succeed("build", shop.folder, "--retrain").steps
    renaming = next(number for number, step in enumerate(steps) if re.search(r'scores__dbt_tmp"\s+rename', step))
    for step in (renaming, renaming + 1):
        kill(Kill(step), "build", shop.folder, "--retrain")
        assert len(read(shop, "from uplift_scores limit 1")) == 1
    assert_the_next_build_gives_the_same(shop)


def test_a_build_that_stops_between_two_results_says_so(shop):
    shop.run("--select", "+mail_model", "--vars", "uplift_retrain: true")
    assert_nothing_is_mixed_unannounced(shop)
    shop.run("--select", "mail_model+,+mail_policy")
    assert_nothing_is_mixed_unannounced(shop)
    assert "its last run did not finish" in succeed("status", shop.folder).printed
    assert_the_next_build_gives_the_same(shop)


def test_a_freeze_killed_at_random_points(shop):
    steps = succeed("freeze", shop.folder, "--name", "whole").steps
    for number, point in enumerate(random_points(steps, 10)):
        kill(point, "freeze", shop.folder, "--name", f"k{number}")
        assert not damaged_stores(shop)
    stored = set(read(shop, "select name from uplift_frozen_policies").name)
    succeed("freeze", shop.folder, "--name", min({f"k{number}" for number in range(10)} - stored))
    contents = "select distinct policy, model_version, settings, stored_model from uplift_frozen_policies"
    assert len(read(shop, f"{contents} where name <> 'v1'")) == 1


def test_an_export_killed_at_random_points(shop, tmp_path):
    def exported(folder):
        return {path.name: pq.read_table(path).num_rows for path in folder.glob("*.parquet")}

    steps = succeed("export", shop.folder, "--to", tmp_path / "whole").steps
    whole, folder = exported(tmp_path / "whole"), tmp_path / "killed"
    for point in [Kill(len(steps) - 5), *random_points(steps, 9)]:  # first, amid the moves of a first export
        kill(point, "export", shop.folder, "--to", folder)
        assert exported(folder).items() <= whole.items()
        assert exported(folder) == whole or not json.loads((folder / "uplift_export.json").read_text())["is_complete"]
    succeed("export", shop.folder, "--to", folder)
    assert exported(folder) == whole
    assert len(list(folder.iterdir())) == len(whole) + 1


def test_a_round_is_recorded_whole_or_not_at_all(shop):
    before = shutil.copy(shop.folder / "warehouse.duckdb", shop.folder / "before.duckdb")
    arguments = ("assign", shop.folder, "--round", "next", "--at", "2026-01-20")
    drawn = "from mail_history where round = 'next' order by unit_id"
    steps, whole = succeed(*arguments).steps, read(shop, drawn)
    shutil.copy(before, shop.folder / "warehouse.duckdb")
    kill(Kill(steps.index("commit ")), *arguments)
    assert read(shop, drawn).empty
    kill(Kill(steps.index("commit ") + 1), *arguments)
    assert len(whole) == UNITS and read(shop, drawn).equals(whole)
    assert "is already in mail_history" in Command(*arguments).wait().printed
    assert not damaged_stores(shop)
    shop.query("delete from mail_history where round = 'next'")


def test_an_interrupt_ends_without_a_traceback(shop):
    ended = Command("build", shop.folder, kill=Kill(40, signal=SIGINT)).wait()
    assert ended.code == 130 and "Error" not in ended.printed and "Traceback" not in ended.printed, ended.printed


@pytest.mark.parametrize("command", [["build"], ["export"], ["freeze", "--name", "v2"]], ids=lambda each: each[0])
def test_a_warehouse_that_a_dashboard_holds_is_named_in_one_line(shop, command):
    with duckdb.connect(shop.folder / "warehouse.duckdb", read_only=True):
        ended = Command(*command, shop.folder).wait()
    assert ended.code == 1
    assert re.fullmatch(
        rf"Error: The warehouse file is held open by .*\(PID {os.getpid()}\)\. Close it.*\n", ended.printed
    )


def test_of_two_builds_at_once_one_finishes_and_the_other_says_why_not(shop):
    (shop.folder / "macros/uplift_plans.sql").unlink()  # so both write stubs and parse
    first, second = sorted(
        (each.wait() for each in [Command("build", shop.folder) for _ in range(2)]), key=lambda e: e.code
    )
    assert first.code == 0, first.printed
    assert re.fullmatch(r"Error: The warehouse file is held open by .*\n", second.printed)
    assert not damaged_stores(shop)
    for view, rows in results(shop).items():
        pd.testing.assert_frame_equal(rows, shop.results[view], obj=view)


@pytest.fixture
def small_disk(tmp_path):
    mounted = subprocess.run(["mount", "-t", "tmpfs", "-o", "size=128m", "tmpfs", tmp_path], capture_output=True)
    if mounted.returncode:
        pytest.skip("mounting a small disk takes root on Linux")
    yield tmp_path
    subprocess.run(["umount", tmp_path], check=True)


def fail_for_want_of_space(disk, free, *arguments):
    with (disk / "ballast").open("wb") as ballast:
        os.posix_fallocate(ballast.fileno(), 0, shutil.disk_usage(disk).free - free)
    ended = Command(*arguments).wait()
    (disk / "ballast").unlink()
    assert ended.code == 1
    assert re.fullmatch(r"(.*: mail\n)*Error: The disk is full.*\n", ended.printed), ended.printed


def test_a_full_disk(shop, small_disk):
    moved = copy.copy(shop)
    moved.folder = shutil.copytree(shop.folder, small_disk / "shop", symlinks=True)
    succeed("export", moved.folder)
    exported = {path: path.read_bytes() for path in moved.folder.glob("export/*")}
    for free, *command in [
        (0, "freeze", "--name", "full"),
        (0, "assign", "--round", "full", "--at", "2026-01-20"),
        (100_000, "export"),
        (100_000, "report"),
        (0, "build"),
        (300_000, "build", "--retrain"),
    ]:
        fail_for_want_of_space(small_disk, free, *command, moved.folder)
        assert not damaged_stores(moved)
    assert {path: path.read_bytes() for path in moved.folder.glob("export/*")} == exported
    assert_the_next_build_gives_the_same(moved)


def test_a_full_disk_under_a_first_analysis(small_disk):
    (small_disk / "units.csv").write_text("arm,y\n" + "a,0\na,1\nb,1\nb,0\nb,1\n" * 100)
    arguments = ["analyze", small_disk / "units.csv", "--arm", "arm", "--control", "a", "--outcome", "y"]
    for free in (0, 8_192, 20_000, 500_000, 1_500_000):
        fail_for_want_of_space(small_disk, free, *arguments, "--dir", small_disk / "out")
    assert 'Give "b" to everyone' in succeed(*arguments, "--dir", small_disk / "out").printed


def test_of_two_analyses_at_once_neither_tells_the_others_result(tmp_path):
    started = {}
    for arm in ("mail", "call"):
        (tmp_path / f"{arm}.csv").write_text("arm,y\n" + f"a,0\na,1\n{arm},1\n" * 100)
        roles = ["--arm", "arm", "--control", "a", "--outcome", "y"]
        started[arm] = Command("analyze", tmp_path / f"{arm}.csv", *roles, "--dir", tmp_path / "out")
    ended = {arm: command.wait() for arm, command in started.items()}
    winner, loser = sorted(ended, key=lambda arm: ended[arm].code)
    assert f'Give "{winner}" to everyone' in ended[winner].printed
    assert "held open by" in ended[loser].printed
