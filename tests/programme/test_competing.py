"""Two experiments under a contact cap, in production and in development."""

from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy import sparse
from scipy.optimize import linprog

from tests.support.projects import Shop, uplift
from uplift_engine import UpliftError
from uplift_engine.project.dbt import Project

pytestmark = pytest.mark.slow

UNITS = 3_000
BUDGETS = {"mail": 900, "news": 1_200}


def declared(name, **changes):
    return {
        "assignments": {"source": "raw.log", "unit": "id", "arm": name, "control": "none", "at": "sent_at"},
        "outcome": {"column": f"{name}_y"},
        "features": [{"static": True, "columns": ["x", "z"]}],
        "audience": {"source": "raw.log", "unit": "id"},
        "economics": {"value": 10, "cost": 1, "budget": BUDGETS[name]},
        "learners": ["linear"],
        "clan": [],
        "policy": {"tree_depth": 0},
    } | changes


def redeclare(folder, experiments, **settings):
    project = {"name": "{{ env_var('SHOP', 'shop') }}", "profile": "shop", "model-paths": ["{{ 'models' }}"]}
    (folder / "dbt_project.yml").write_text(
        yaml.safe_dump(project | {"vars": {"uplift": {"experiments": experiments, **settings}}})
    )
    uplift("sync", folder)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    rng = np.random.default_rng(0)
    log = pd.DataFrame(
        {"id": range(UNITS), "x": rng.random(UNITS), "z": rng.random(UNITS), "sent_at": pd.Timestamp("2026-01-01")}
    )
    for name, effect in {"mail": log.x, "news": 0.6 * log.x + 0.3 * log.z}.items():
        log[name] = rng.choice(["none", "sent"], UNITS)
        log[f"{name}_y"] = (log[name] == "sent") * effect + rng.normal(0, 0.1, UNITS)
    shop = Shop(tmp_path_factory.mktemp("competing"), {}, log=log)
    outputs = {name: {"type": "duckdb", "path": "warehouse.duckdb", "schema": name} for name in ("dev", "ci")}
    outputs["prod"] = outputs["dev"] | {"schema": "main"}
    (shop.folder / "profiles.yml").write_text(yaml.safe_dump({"shop": {"target": "prod", "outputs": outputs}}))
    redeclare(shop.folder, {name: declared(name) for name in BUDGETS}, contact_cap=1)
    shop.started_at = datetime.now(UTC)
    shop.printed = uplift("build", shop.folder)
    return shop


def test_each_customer_goes_to_the_campaign_that_earns_more_and_both_budgets_are_spent(shop):
    picked = shop.query("from uplift_decisions where detail = 'picked'")
    bids = shop.query("select 0 as campaign, * from mail_bids union all select 1, * from news_bids")
    rows = [sparse.csr_array((np.ones(len(bids)), (key, bids.index))) for key in (bids.campaign, bids.unit)]
    best = linprog(-bids.gain, A_ub=sparse.vstack(rows), b_ub=[*BUDGETS.values(), *[1] * rows[1].shape[0]])
    assert picked.unit_id.is_unique
    assert picked.groupby("experiment").cost.sum().to_dict() == BUDGETS
    assert picked.expected_profit.sum() > -0.995 * best.fun
    assert shop.query("select sum(profit) from uplift_verdict").iloc[0, 0] == pytest.approx(
        picked.expected_profit.sum()
    )
    assert "go to another experiment" in " ".join(shop.printed.split())


def test_a_round_at_the_runs_own_start_leaves_the_rivals_list_alone(shop):
    uplift("freeze", shop.folder, "--experiment", "news", "--name", "v1")
    uplift(
        "assign",
        shop.folder,
        "--experiment",
        "news",
        "--round",
        "r1",
        "--policy",
        "v1",
        "--at",
        shop.started_at.isoformat(),
    )
    picked = shop.query("from uplift_decisions where detail = 'picked'")
    assert picked.unit_id.is_unique
    assert (picked["round"] == "r1").sum() > 1_000


def test_a_round_is_refused_if_a_rival_records_one_while_it_is_drawn(shop, monkeypatch):
    invoke = Project.invoke

    def after_a_rivals_round(*arguments):
        monkeypatch.undo()
        compiled = invoke(*arguments)
        uplift("assign", shop.folder, "--experiment", "mail", "--round", "m1", "--pilot", "--size", 100)
        return compiled

    monkeypatch.setattr(
        Project, "invoke", lambda *given: after_a_rivals_round(*given) if "compile" in given else invoke(*given)
    )
    with pytest.raises(UpliftError, match=r"mail_history.* gained a round"):
        uplift("assign", shop.folder, "--experiment", "news", "--round", "r2", "--policy", "v1")
    assert set(shop.query("from news_history")["round"]) == {"r1"}


@pytest.fixture(scope="module")
def frozen(shop):
    """Production has frozen a policy and drawn a round, above. Then the project changes."""
    production = Project(shop.folder)
    production.parse().write(str(shop.folder / "state" / "manifest.json"))
    stored = [
        shop.query(f"from main.{name} order by all") for name in ("uplift_policy_store", "news_history", "news_model")
    ]
    redeclare(
        shop.folder, {"mail": declared("mail"), "news": declared("news", policy={"frozen": "v1", "tree_depth": 0})}
    )
    yield shop
    for name, rows in zip(("uplift_policy_store", "news_history", "news_model"), stored, strict=True):
        assert shop.query(f"from main.{name} order by all").equals(rows)


def test_one_experiment_builds_in_a_fresh_schema_with_productions_frozen_policy(frozen):
    Project(frozen.folder, "dev").run("--select", "+tag:news+")
    assert frozen.query("select distinct experiment, policy_version from dev.uplift_decisions").values.tolist() == [
        ["news", "v1"]
    ]
    assert frozen.query("from dev.uplift_policy_store").empty


def test_a_deferred_run_reads_productions_history(frozen):
    state = str(frozen.folder / "state")
    Project(frozen.folder, "ci").invoke("run", "--select", "state:modified+", "--defer", "--state", state)
    assert frozen.query("from ci.news_history order by all").equals(frozen.query("from main.news_history order by all"))
    assert set(frozen.query("from ci.news_decisions").policy_version) == {"v1"}
