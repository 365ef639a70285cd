"""On an adapter that the engine cannot serve, and under dbt 2, the rest of a project is unharmed."""

import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.engines.shops import DUCKDB, Shop, demo_experiment
from tests.support.projects import installed, uplift

pytestmark = pytest.mark.slow

BIN = Path(sys.executable).parent


def run(dbt, folder, *arguments):
    done = subprocess.run([dbt, *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3_000:] + done.stderr[-3_000:]
    return done.stdout


@pytest.fixture
def shop(tmp_path):
    shop = Shop(tmp_path / "shop", DUCKDB, {"cart_reminder": demo_experiment()}, customers=100)
    uplift("sync", shop.folder)
    return shop


def test_the_users_own_models_run_and_the_experiment_says_why_it_does_not(shop, tmp_path, monkeypatch):
    dbt, packages = BIN / "dbt", installed(tmp_path, "--no-deps", "dbt-sqlite>=1.9")
    monkeypatch.setenv("PYTHONPATH", str(packages))
    sqlite = {
        "type": "sqlite",
        "threads": 1,
        "database": "database",
        "schema": "main",
        "schema_directory": str(tmp_path),
    }
    sqlite["schemas_and_paths"] = {"main": str(tmp_path / "main.db")}
    (shop.folder / "profiles.yml").write_text(
        yaml.safe_dump({"uplift_project": {"target": "dev", "outputs": {"dev": sqlite}}})
    )
    (shop.folder / "models" / "own.sql").write_text("select 1 as one")
    # dbt-sqlite's own `ref` takes no version, which dbt passes as it compiles any Python model.
    (shop.folder / "macros" / "ref.sql").write_text(
        "{% macro ref() %}{{ return(builtins.ref(*varargs, **kwargs).include(database=false)) }}{% endmacro %}"
    )
    said = run(dbt, shop.folder, "build", "--exclude", "shop.shop")
    assert said.count("cart_reminder is not built: the engine does not run on sqlite") == 1
    assert "OK created sql view model main.own" in said


def test_dbt_2_parses_the_project(shop, tmp_path):
    dbt = installed(tmp_path, "--only-binary", ":all:", "dbt-core==2.0.0a4") / "bin" / "dbt"
    assert "error" not in run(dbt, shop.folder, "parse")
