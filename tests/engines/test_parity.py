"""One project gives the same results on PostgreSQL, Spark Connect and Trino as on DuckDB."""

import json
import re
import shutil

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tests.engines.servers import server
from tests.engines.shops import ARM, DUCKDB, PLAN, Shop, assert_same, demo_experiment
from tests.engines.windows import models_that_sort_all_units, recorded_statements
from tests.support.projects import uplift
from uplift_engine import UpliftError
from uplift_engine.engines.rows import Rows
from uplift_engine.engines.translation import translate_text
from uplift_engine.project.connection import open_warehouse
from uplift_engine.steps.training import train_if_needed

pytestmark = pytest.mark.slow

RANKING = ["model", "arm"]
STEPS = ("model", "scores", "audience_scores", "decisions")  # from a stored model to the list
KEYS = {
    "uplift_checks": ["check_name"],
    "uplift_balance": ["feature", "level", "arm"],
    "uplift_average_effects": ["arm"],
    "uplift_scores": [*RANKING, "unit_id", "round", "split"],
    "uplift_gain_curve": [*RANKING, "share"],
    "uplift_bucket_effects": [*RANKING, "buckets", "bucket"],
    "uplift_metrics": [*RANKING, "metric"],
    "uplift_model_comparisons": [*RANKING, "rival", "metric"],
    "uplift_clan": [*RANKING, "feature", "level"],
    "uplift_policy": ["policy"],
    "uplift_spend_curve": ["point"],
    "uplift_decisions": ["unit_id"],
    "uplift_limits": ["name"],
    "uplift_verdict": ["experiment"],
    "uplift_drift": ["kind", "name", "arm"],
}


def declared(folder, output):
    return Shop(folder, output, {"cart_reminder": demo_experiment() | {"retrain": "manual"}}, customers=40_000)


def stored_models(shop):
    with open_warehouse(shop.project) as warehouse:
        return warehouse.query(f"select * from {warehouse.relation('cart_reminder_model')} order by position")


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    shop = declared(tmp_path_factory.mktemp("duckdb"), DUCKDB)
    shop.summary = uplift("build", shop.folder)
    return shop


@pytest.fixture(scope="module", params=["postgres", "connect", "trino"])
def shop(request, tmp_path_factory, reference):
    """It trains nothing: DuckDB's stored models are copied in, with their SQL in this warehouse's spelling."""
    folder, models = tmp_path_factory.mktemp(request.param), stored_models(reference)
    with server(request.param, folder) as output:
        selects = [translate_text(sql, output["type"]) for sql in models["scores_sql"].to_pylist()]
        shop = declared(folder, output)
        uplift("sync", folder)
        shop.project.run("--empty", "--select", "+cart_reminder_model")
        with open_warehouse(shop.project) as warehouse:
            copy = models.drop_columns("scores_sql").append_column("scores_sql", [selects])
            warehouse.write(warehouse.relation("cart_reminder_model"), copy)
        with recorded_statements() as shop.statements:
            shop.summary = uplift("build", folder)
        yield shop


@pytest.mark.parametrize("table", ["frame", "audience"])
def test_the_split_and_the_features_are_the_same(shop, reference, table):
    assert_same(*(each.rows(f"cart_reminder_{table}") for each in (shop, reference)), ["unit_id"])


def test_one_stored_model_serves_all(shop, reference):
    found, expected = (stored_models(each).drop_columns("scores_sql").to_pylist() for each in (shop, reference))
    assert found == expected
    assert json.loads(found[0]["summary"])["arms"][ARM]["chosen"] == "stack"


def test_training_there_would_give_the_same_model(shop, reference):
    with open_warehouse(shop.project) as warehouse:
        spec, frame = (
            Rows(warehouse, f"select * from {warehouse.relation(f'cart_reminder_{name}')}")
            for name in ("spec", "frame")
        )
        trained = train_if_needed.compute(spec, frame, stored=None)
    columns = ["model", "training_units", "summary", "facts"]
    assert_same(*(each.select(columns).to_pandas() for each in (trained, stored_models(reference))), ["model"])


@pytest.mark.parametrize("view", KEYS)
def test_the_results_are_the_same(shop, reference, view):
    found, expected = (each.rows(view).drop(columns="rule_sql", errors="ignore") for each in (shop, reference))
    assert_same(found, expected, KEYS[view])


def test_the_budget_binds_and_text_stays_text(shop):
    decisions = shop.rows("cart_reminder_decisions")
    assert decisions.action.value_counts()[ARM] == 60 / 0.05
    assert "over_limit" in set(decisions.reason)
    assert set(shop.rows("cart_reminder_audience").plan) == {"free", PLAN}


def test_the_sessions_time_zone_has_no_say(shop):
    """In the session's zone, the first time comes twice and the second never."""
    instant = "timestamp" + ("tz" if shop.output["type"] == "postgres" else "") + " '2026-11-01 09:30:00+00:00'"
    select = f"""
        {{% set zoned = {{'sql': "{instant}", 'kind': 'zoned time'}} %}}
        {{% set local = {{'sql': uplift.literal('2026-03-08 02:30:00', 'timestamp'), 'kind': 'time'}} %}}
        select
            {{{{ uplift.as_text(uplift.in_utc(zoned, 'Asia/Tokyo')) }}}} as zoned,
            {{{{ uplift.as_text(uplift.in_utc(local, 'Europe/Berlin')) }}}} as naive,
            {{{{ uplift.as_text(uplift.local_day(zoned, 'Pacific/Honolulu')) }}}} as local_day"""
    [row] = shop.project.invoke("show", "--inline", select).results[0].agate_table.rows
    assert [str(each)[:19] for each in row] == ["2026-11-01 09:30:00", "2026-03-08 01:30:00", "2026-10-31 00:00:00"]


@pytest.mark.parametrize("shop", ["postgres", "connect"], indirect=True)  # Trino gets its queries in Spark's stages
def test_no_window_sorts_all_units_in_one_place(shop):
    assert models_that_sort_all_units(shop.project, shop.statements, shop.output["type"]) == set()


def test_the_summary_and_the_report_are_the_same(shop, reference):
    assert shop.summary.partition("Report:")[0] == reference.summary.partition("Report:")[0]
    pages = [(each.folder / "report.html").read_text(encoding="utf-8") for each in (shop, reference)]
    assert re.findall("<h[23].*", pages[0]) == re.findall("<h[23].*", pages[1]) != []


def test_a_frozen_policy_assigns_the_same_round(shop, reference, tmp_path):
    twin = declared(tmp_path, DUCKDB)
    shutil.copy(reference.folder / "warehouse.duckdb", tmp_path)
    uplift("sync", tmp_path)
    for each in (shop, twin):
        uplift("freeze", each.folder, "--name", "v1")
        uplift("assign", each.folder, "--round", "r'1\\", "--policy", "v1", "--confirm", "--at", "2026-03-02")
    shop.project.run("--select", "cart_reminder_history", "uplift_frozen_policies")
    assert_same(*(each.rows("cart_reminder_history") for each in (shop, twin)), ["unit_id"])
    with pytest.raises(UpliftError, match="is already in"):
        uplift("assign", shop.folder, "--round", "r'1\\", "--policy", "v1")


def test_rows_pass_through_python(shop):
    def counted(rows):
        yield {"units": np.array([len(rows)])}

    with open_warehouse(shop.project) as warehouse:
        audience = Rows(warehouse, f"select unit_id from {warehouse.relation('cart_reminder_audience')}")
        sizes = audience.map(counted, pa.schema({"units": pa.int64()})).read_all()["units"]
    assert sum(sizes.to_pylist()) == len(shop.rows("cart_reminder_audience"))


def test_export_writes_the_relations(shop, tmp_path):
    uplift("export", shop.folder, "--to", tmp_path, "--relation", "uplift_decisions")
    assert_same(pd.read_parquet(tmp_path / "uplift_decisions.parquet"), shop.rows("uplift_decisions"), ["unit_id"])


def test_plain_dbt_scores_from_the_stored_model_and_the_shared_views_stay(shop):
    before = shop.rows("uplift_scores")
    shop.project.run("--full-refresh", "--select", *(f"cart_reminder_{s}" for s in STEPS))
    after = shop.rows("uplift_scores")
    assert after.built_at.min() > before.built_at.max()
    assert_same(after, before, KEYS["uplift_scores"])
