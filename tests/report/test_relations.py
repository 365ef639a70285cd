"""What BI tools and analysts read: the shared relations, their exports, and the queries in sql/."""

import csv
import json
import subprocess
import sys
from pathlib import Path

import duckdb
import pyarrow.parquet as pq
import pytest
import yaml

from tests.report.conftest import ARM, EXPORTED, customers
from tests.support.projects import uplift
from uplift_engine import UpliftError
from uplift_engine.paths import PACKAGE
from uplift_engine.project.dbt import Project
from uplift_engine.project.sync import read_declarations

ROOT = Path(__file__).parents[2]
RELATIONS = sorted(path.stem for path in PACKAGE.glob("models/*/*.sql"))
DOCS = {
    model["name"]: model
    for path in PACKAGE.glob("models/*/*.yml")
    for model in yaml.safe_load(path.read_text())["models"]
}
PLAIN = {"VARCHAR", "DOUBLE", "INTEGER", "BIGINT", "BOOLEAN", "TIMESTAMP"}
STORED_BYTES = {("uplift_frozen_policies", "stored_model")}  # exports leave it out


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("name", RELATIONS)
def test_a_relation_is_plain_and_documented(shop, name):
    types = shop.query(f"describe {name}").set_index("column_name").column_type
    assert types.index[0] == "experiment"
    assert {(name, column) for column, kind in types.items() if kind not in PLAIN} <= STORED_BYTES
    assert {column["name"] for column in DOCS[name]["columns"] if column["description"]} == set(types.index)
    assert DOCS[name]["description"].startswith("One row per")
    assert f"`{name}`" in (ROOT / "docs" / "relations.md").read_text()


@pytest.mark.parametrize("path", sorted(ROOT.glob("sql/*.sql")), ids=lambda path: path.stem)
def test_a_ready_query_answers(shop, path):
    assert not shop.query(path.read_text()).empty
    assert f"`{path.name}`" in (ROOT / "docs" / "bi.md").read_text()


def test_an_export_holds_every_relation(shop, tmp_path):
    uplift("export", shop.folder, "--to", tmp_path)
    assert set(contents(tmp_path)) == {"uplift_export.json", *(f"{name}.parquet" for name in RELATIONS)}
    for name in ("uplift_decisions", "uplift_gain_curve"):
        exported = shop.query(f"from '{tmp_path / name}.parquet' order by all")
        assert len(exported) and exported.equals(shop.query(f"from {name} order by all"))


def test_csv_text_is_inert_and_numbers_stay_numbers(shop, tmp_path):
    uplift("export", shop.folder, "--to", tmp_path, "--format", "csv", "--relation", "uplift_average_effects")
    with (tmp_path / "uplift_average_effects.csv").open(newline="") as file:
        rows = {row["experiment"]: row for row in csv.DictReader(file)}
    assert rows["harm"]["arm"] == f"'{ARM}" and float(rows["harm"]["effect"]) < 0


def test_a_file_of_the_users_stops_the_export(shop, tmp_path):
    (tmp_path / "uplift_policy.parquet").write_text("mine")
    with pytest.raises(UpliftError, match=r'"uplift_policy\.parquet", which uplift did not write'):
        uplift("export", shop.folder, "--to", tmp_path)
    assert contents(tmp_path) == {"uplift_policy.parquet": b"mine"}


def test_an_export_that_fails_halfway_leaves_the_last_one(copied):
    arguments = ("export", copied.folder, *(part for name in EXPORTED for part in ("--relation", name)))
    uplift(*arguments)
    before = contents(copied.folder / "export")
    copied.query("delete from mail_checks")
    copied.query("create or replace view uplift_policy as select error('no such luck')::text as experiment")
    with pytest.raises(UpliftError, match="no such luck"):
        uplift(*arguments)
    assert contents(copied.folder / "export") == before


def test_a_plain_run_exports_even_a_failure_while_a_dashboard_reads(copied):
    settings = copied.folder / "dbt_project.yml"
    settings.write_text(
        settings.read_text().replace(
            "  uplift:\n", f"  uplift:\n    export: {{folder: bi/now, relations: {EXPORTED}}}\n"
        )
    )
    copied.project, folder = Project(copied.folder), copied.folder / "bi" / "now"
    copied.run("--select", "harm_checks")
    with (folder / "uplift_checks.parquet").open("rb") as dashboard:
        before = dashboard.read()
        copied.load(customers=customers().query("arm == 'none' or age > 30"))
        assert "Sample ratio" in copied.failure("--select", "+harm_frame")
        dashboard.seek(0)
        assert dashboard.read() == before
    assert "fail" in pq.read_table(folder / "uplift_checks.parquet")["status"].to_pylist()
    index = json.loads((folder / "uplift_export.json").read_text())
    assert index["is_complete"] and index["files"] == [f"{name}.parquet" for name in EXPORTED]

    (folder / "uplift_export.json").write_text(json.dumps(index | {"target": "prod"}))
    assert 'the results of the target "prod"' in copied.failure("--select", "harm_checks")


def test_a_misspelt_setting_is_named():
    problems = read_declarations({"export": {"folder": "bi", "formats": "csv"}}).problems
    assert problems == ["export: formats: unknown key; did you mean `format`?"]


@pytest.mark.parametrize("command", ["status", "report"])
def test_reading_results_loads_neither_dbt_nor_a_learner(shop, command):
    code = "import atexit, sys, uplift_engine.cli.main as cli; atexit.register(lambda: print(*sys.modules)); cli.run()"
    done = subprocess.run([sys.executable, "-c", code, command, shop.folder], capture_output=True, text=True)
    assert done.returncode == 0 and "duckdb" in done.stdout.split()
    assert not {"dbt", "ibis", "lightgbm", "numba", "pandas", "scipy", "sklearn"} & set(done.stdout.split())


def test_a_profile_that_needs_the_adapter_gives_the_same_status(shop, copied, monkeypatch):
    monkeypatch.setenv("WAREHOUSE", "warehouse.duckdb")
    profile = copied.folder / "profiles.yml"
    profile.write_text(profile.read_text().replace("warehouse.duckdb", """"{{ env_var('WAREHOUSE') }}\""""))
    assert uplift("status", copied.folder) == uplift("status", shop.folder)
    subprocess.run(
        [sys.executable, "-c", "import duckdb; duckdb.connect('warehouse.duckdb')"], cwd=copied.folder, check=True
    )


def test_status_reads_beside_another_reader(shop):
    with duckdb.connect(shop.folder / "warehouse.duckdb", read_only=True):
        command = [sys.executable, "-m", "uplift_engine", "status", shop.folder, "--experiment", "harm"]
        printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "State: ready" in printed and "mail:" not in printed
